"""Copies of the record in MLflow and on shared servers, and the UI that shows them."""
