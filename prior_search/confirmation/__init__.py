"""Training priors on fresh seeds, and judging one of them on the test tables."""
