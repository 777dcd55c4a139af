"""CUDA kernels in .cu files, and the Python that launches them on CuPy's current stream."""
