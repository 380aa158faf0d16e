"""Which φ to try next, which trials to stop, and which to confirm."""
