"""Batches of tiny problems, which are solved in compiled code and returned as arrays."""
