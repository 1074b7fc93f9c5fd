"""Files and frames in, checked Polars frames out. Only this package knows formats and column names."""
