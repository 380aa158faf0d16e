"""What a study leaves behind: its folder, and the results in it."""
