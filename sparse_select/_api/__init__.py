"""The public functions, their checks, and batches of arguments."""
