"""The one exception that bad input raises."""


class KernopError(ValueError):
    """Input that kernop cannot use. The message gives the place, the cause and the remedy."""
