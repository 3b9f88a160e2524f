"""The error that users are shown as one line, with no traceback."""


class InputError(ValueError):
    """A file, setting or argument can't be used. The message names the cause and the mend."""
