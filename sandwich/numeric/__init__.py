"""Networks' parts for numeric targets, and the sandwich that is made of them."""
