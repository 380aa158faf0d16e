"""From users' files and frames to typed, labelled tables."""
