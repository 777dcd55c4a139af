"""The convex relaxation. Start with `relaxation`, which holds the main loop."""
