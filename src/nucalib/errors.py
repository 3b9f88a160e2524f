"""The error that users are shown as one line, with no traceback."""

import re
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, setting or argument can't be used. The message names the cause and the fix."""


class ArgumentError(InputError):
    """An `InputError` that names Python arguments; `for_command` names the options instead."""

    for_command = ""


@contextmanager
def naming_arguments() -> Iterator[None]:
    """Reword any `InputError` for a Python caller: `--min-energy` becomes `min_energy`."""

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
