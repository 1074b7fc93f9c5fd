"""numba kernels, one file a family. They take arrays and scalars; their callers validate."""
