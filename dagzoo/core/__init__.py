"""What every package uses: strict settings, atomic writes, and limits on threads and processes."""
