"""From the relaxation to a subset. Start with `subset`, which holds the main loop."""
