"""Model formulas: a frozen syntax tree and its parser."""
