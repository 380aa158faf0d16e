"""What a user asks for: a study file, its space, and the priors that it names."""
