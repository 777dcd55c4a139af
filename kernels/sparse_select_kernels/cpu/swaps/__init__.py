"""Local search over subsets, on a restricted instance: some rows, and their cheap pairs."""
