"""Few-shot (`as3`) and zero-shot (`epgn`) classification, on the sparse-select solvers."""
