"""Families, passes over the rows, and the solver that sees only their statistics."""
