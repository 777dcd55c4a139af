"""The projections on torch tensors, loaded when the first tensor arrives."""
