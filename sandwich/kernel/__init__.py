"""Networks that set a kernel and solve with it: the sandwich for numbers, and `kernel`."""
