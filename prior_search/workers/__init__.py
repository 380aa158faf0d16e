"""(φ, settings, seed) → scores, on Dask workers that touch no store."""
