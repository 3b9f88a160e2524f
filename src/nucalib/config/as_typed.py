"""Settings as the user typed them, where YAML or Snakemake's --config would read something else.

Both take `2024_01` for the number 202401, and `1.10` for 1.1.
"""

import re
from collections.abc import Iterable
from typing import Any

import yaml

from nucalib.config.fields import merged

# The top-level keys that hold a name or a path. Text deeper down is refused if it isn't text.
TEXT_KEYS = ("name", "detector", "atmosphere", "seasons")


class _TextLoader(yaml.BaseLoader):
    """Keeps every value but null as text. The config's fields convert what should be a number."""


_TextLoader.add_implicit_resolver("!null", re.compile(r"(null|Null|NULL|~|)$"), [*"nN~", ""])
_TextLoader.add_constructor("!null", lambda loader, node: None)


def typed_in_file(content: bytes) -> dict[str, Any]:
    """Return the names and paths at the top level of a valid YAML file of settings."""
    settings = yaml.load(content, _TextLoader) or {}
    return {key: settings[key] for key in TEXT_KEYS if key in settings}


def typed_in_arguments(arguments: Iterable[str]) -> dict[str, Any]:
    """Return those of --config's KEY=VALUE arguments that Snakemake may have misread.

    It also cuts a path at " #", and takes a `null` within braces for text.
    """
    settings: dict[str, Any] = {}
    for argument in arguments:
        key, _, text = argument.partition("=")
        text = text.strip("'\"")
        is_list = key == "seasons" and text.startswith("[")
        if key in TEXT_KEYS and not is_list:
            settings[key] = text or None
        elif text.startswith(("{", "[")):
            try:
                settings = merged(settings, {key: yaml.load(text, _TextLoader)})
            except yaml.YAMLError:
                settings[key] = text  # the config refuses it, and names the key
    return settings
