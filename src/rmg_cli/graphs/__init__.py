"""Graphs over the rows of X, and the linear systems that spread labels along them."""
