"""The one error that bad input raises."""


class InputError(ValueError):
    """A parameter, file or data set that cannot be used. The message names it and what is allowed."""
