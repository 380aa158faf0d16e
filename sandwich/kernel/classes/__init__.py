"""The kernel network for classes."""
