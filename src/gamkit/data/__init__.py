"""Rows, wherever they live, and what can be known of them before a model is built."""
