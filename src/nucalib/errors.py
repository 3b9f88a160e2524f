"""The error that users are shown as one line, with no traceback."""

import re
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, setting or argument can't be used. The message names the cause and the mend."""


class ArgumentError(InputError):
    """An error in Python's terms. `for_command` is the same with the command's options."""

    for_command = ""


@contextmanager
def naming_arguments() -> Iterator[None]:
    """Turn the options that an `InputError` names into arguments, as in `min_energy`."""

    def argument(option: re.Match[str]) -> str:
        return "folder" if option[1] == "out" else option[1].replace("-", "_")

    try:
        yield
    except InputError as error:
        message = re.sub(r"(?<![^\s(])--([a-z][a-z0-9-]*)", argument, str(error))
        if message == str(error):
            raise
        renamed = ArgumentError(message)
        renamed.for_command = str(error)
        raise renamed from None
