"""From latent states to the columns and the split that a task shows."""
