"""Metrics, baselines, J and its intervals."""
