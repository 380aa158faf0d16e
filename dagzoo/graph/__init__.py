"""The latent graph, and the pipeline that runs on each of its nodes."""
