"""The held-out episodes: shipped and own tables, cut into evaluation families."""
