"""Compiled loops, and the keyed random draws that they are made from."""
