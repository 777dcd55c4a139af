"""A subset and an assignment under capacities. Start with `solve`."""
