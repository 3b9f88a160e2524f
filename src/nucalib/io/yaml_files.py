"""YAML files of settings, in which a key may stand only once."""

from collections.abc import Hashable
from typing import Any

import yaml

from nucalib.errors import InputError


class _Loader(yaml.SafeLoader):
    """PyYAML would keep the last of a repeated key, and lose all that stood under the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        lines: dict[str, int] = {}
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in lines:
                problem = f"{key.value} was set on line {lines[key.value]} already; join the two"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            lines[key.value] = key.start_mark.line + 1
        return super().construct_mapping(node, deep)


def parse_settings(content: bytes, file: object) -> dict[str, Any]:
    """The mapping that a YAML file holds. `file` names it in errors."""
    try:
        settings = yaml.load(content, _Loader) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = str(error.problem)
        if "'\\t'" in problem:
            problem = "YAML allows no tab here; use spaces"
        raise InputError(f"{file}, line {line}: {problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"{file} is not YAML text; save it in UTF-8.") from None
    if not isinstance(settings, dict):
        raise InputError(f"{file} must hold settings as 'key: value' lines.")
    return settings
