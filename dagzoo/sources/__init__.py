"""Task sources: φ and every other kind of prior, behind one interface."""
