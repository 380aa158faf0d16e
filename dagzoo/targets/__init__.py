"""How a task gets its labels, and whether they can be learned."""
