"""Finds a user's method from `FILE.py:NAME`, and shows its errors as its own."""

import ast
import hashlib
import importlib.util
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import nucalib
from nucalib.config.analysis import method_parts
from nucalib.errors import InputError

_PACKAGE = str(Path(nucalib.__file__).parent)


@dataclass(frozen=True)
class OwnMethod:
    """A user's `function`, with a `digest` of its file and of what that imports from its folder."""

    name: str
    path: Path
    function: Callable[..., Any]
    digest: str

    @property
    def is_sampled(self) -> bool:
        """Whether it is a Stan program."""
        return hasattr(self.function, "program_text")


@cache
def load_method(stated: str) -> OwnMethod:
    """Return the method that `FILE.py:NAME` names."""
    path, name = method_parts(stated)
    module, files = _imported(path.resolve())
    if not callable(function := getattr(module, name, None)):
        found = [k for k, v in vars(module).items() if callable(v) and _is_own(v, module.__name__)]
        choice = f"choose from {', '.join(found)}" if found else "it defines none"
        raise InputError(f"{path} has no function {name}; {choice}.")
    program = getattr(function, "program_text", "")
    digest = hashlib.sha256(b"\0".join([*map(Path.read_bytes, files), program.encode()]))
    return OwnMethod(name, path.resolve(), function, digest.hexdigest())


@contextmanager
def users_code(path: Path, failure: str) -> Iterator[None]:
    """Run a user's code in its file's folder. An exception ends as `failure` and its traceback."""
    try:
        with chdir(path.parent):
            yield
    except InputError as error:
        raise InputError(f"{failure}: {error}") from None
    except (Exception, SystemExit) as error:
        shown = traceback.TracebackException.from_exception(error)
        while shown.stack and shown.stack[0].filename.startswith((_PACKAGE, "<frozen")):
            del shown.stack[0]
        raise InputError(f"{failure}:\n{''.join(shown.format()).rstrip()}") from None


@cache
def _imported(path: Path) -> tuple[Any, list[Path]]:
    """The file as a module, and the source files of its folder that it is made of."""
    spec = importlib.util.spec_from_file_location(f"own_method_{len(sys.modules)}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    # Cached bytecode goes by a file's size and second, and could outlive a quick edit.
    sys.dont_write_bytecode, before = True, sys.dont_write_bytecode
    try:
        with users_code(path, f"{path.name} can't be imported"):
            spec.loader.exec_module(module)
    finally:
        sys.dont_write_bytecode = before
    return module, sorted({path, *_imported_files(path, set())})


def _imported_files(path: Path, seen: set[str]) -> Iterator[Path]:
    """The modules beside a file that its import statements name, and in turn theirs."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        names = [one.name for one in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom) and node.module:
            names = [node.module]
        for top in {name.partition(".")[0] for name in names} - seen:
            seen.add(top)
            if (file := path.with_name(f"{top}.py")).is_file():
                yield from (file, *_imported_files(file, seen))
            yield from path.with_name(top).rglob("*.py")


def _is_own(value: object, module: str) -> bool:
    return getattr(value, "__module__", "") == module or hasattr(value, "program_text")
