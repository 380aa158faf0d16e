"""Search the prior φ that a tabular in-context classifier is trained on."""
