"""Solvers for the tiny problems of a batch, which cannot afford Python between their steps."""
