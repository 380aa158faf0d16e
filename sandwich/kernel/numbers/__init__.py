"""The kernel network for numeric targets."""
