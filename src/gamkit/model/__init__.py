"""A fitted model and the inference drawn from it."""
