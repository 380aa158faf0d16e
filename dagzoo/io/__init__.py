"""Tasks on disk, as Parquet folders and HDF5 dumps."""
