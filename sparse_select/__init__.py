"""Pick the few items that best represent many, with a proof of how good the pick is."""
