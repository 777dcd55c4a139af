"""From the relaxation to an actual subset."""
