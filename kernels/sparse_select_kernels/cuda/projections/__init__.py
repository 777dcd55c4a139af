"""The five projections on device arrays. None of them makes the host wait."""
