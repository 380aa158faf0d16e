"""A plain transformer over a table's cells."""
