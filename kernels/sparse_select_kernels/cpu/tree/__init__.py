"""Branch and bound on a restricted instance: the bound of one node, and how to split it."""
