"""Rows with capacities: their gains, and the search for an assignment of whole targets."""
