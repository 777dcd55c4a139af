"""Local search over subsets, on a core of gathered pairs."""
