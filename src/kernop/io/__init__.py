"""Array files: reading them as datasets, and writing results."""
