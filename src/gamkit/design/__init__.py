"""Terms bound to knots, levels, penalties and constraints."""
