"""The JSON schema of a config file, for editors. `make schema` stores it."""

import json
from typing import Any

from nucalib.config.study import Config


def config_schema() -> dict[str, Any]:
    """No key is required, since a file lists only what it changes."""
    schema = Config.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        section.pop("required", None)
    for part in (schema, schema["$defs"]["MceqConfig"]):
        for key in part["properties"].keys() & {"seasons", "months"}:  # these may be `all`
            part["properties"][key] = {"type": ["string", "array"]}
    return schema


if __name__ == "__main__":
    print(json.dumps(config_schema(), indent=1, ensure_ascii=False))
