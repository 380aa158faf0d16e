"""The random functions on the graph's edges."""
