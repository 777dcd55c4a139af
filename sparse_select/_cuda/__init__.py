"""What runs on a GPU, loaded when the first array on one arrives."""
