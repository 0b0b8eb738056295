"""The one exception that bad input raises, and the one warning."""


class KernopError(ValueError):
    """Input that kernop cannot use. The message gives the place, the cause and the remedy."""


class ExtrapolationWarning(UserWarning):
    """An input lies outside the range that the model was trained on."""
