"""CSV tables: of points and fields, or of each file's parameters."""
