"""The training loop, its stream of batches and its optimizer."""
