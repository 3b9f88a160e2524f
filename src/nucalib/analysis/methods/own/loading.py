"""Finds a user's method from `FILE.py:NAME`, and shows its errors as its own."""

import ast
import hashlib
import importlib.util
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import nucalib
from nucalib.config.analysis import method_parts
from nucalib.errors import InputError

_PACKAGE = str(Path(nucalib.__file__).parent)


@dataclass(frozen=True, eq=False)
class Folder:
    """Where a user's code runs. Its `modules` have these `names`, which another's may share."""

    path: Path
    names: frozenset[str]
    modules: dict[str, ModuleType] = field(default_factory=dict)

    @contextmanager
    def running(self, failure: str) -> Iterator[None]:
        """Run code here, as Python runs a script. An exception ends as `failure` and its trace."""
        others = self._taken()
        sys.modules.update(self.modules)
        sys.path.insert(0, str(self.path))
        # Cached bytecode goes by a file's size and second, and could outlive a quick edit.
        sys.dont_write_bytecode, before = True, sys.dont_write_bytecode
        try:
            with chdir(self.path):
                yield
        except InputError as error:
            raise InputError(f"{failure}: {error}") from None
        except (Exception, SystemExit) as error:
            shown = traceback.TracebackException.from_exception(error)
            while shown.stack and shown.stack[0].filename.startswith((_PACKAGE, "<frozen")):
                del shown.stack[0]
            raise InputError(f"{failure}:\n{''.join(shown.format()).rstrip()}") from None
        finally:
            sys.dont_write_bytecode = before
            sys.path.remove(str(self.path))
            self.modules.update(self._taken())
            sys.modules.update(others)

    def _taken(self) -> dict[str, ModuleType]:
        loaded = list(sys.modules) if self.names & sys.modules.keys() else []
        return {n: sys.modules.pop(n) for n in loaded if n.partition(".")[0] in self.names}


@dataclass(frozen=True)
class OwnMethod:
    """A user's `function`, with a `digest` of its file and of what that imports from its folder."""

    name: str
    folder: Folder
    function: Callable[..., Any]
    digest: str

    @property
    def is_sampled(self) -> bool:
        """Whether it is a Stan program."""
        return hasattr(self.function, "program_text")


def load_method(stated: str) -> OwnMethod:
    """Return the method that `FILE.py:NAME` names."""
    path, name = method_parts(stated)
    file = path.resolve()
    helpers = frozenset(_imported_files(file, set()))
    texts = b"\0".join(map(Path.read_bytes, sorted({file, *helpers})))
    module, folder = _imported(file, helpers, texts)
    if not callable(function := getattr(module, name, None)):
        found = [k for k, v in vars(module).items() if callable(v) and _is_own(v, module.__name__)]
        choice = f"choose from {', '.join(found)}" if found else "it defines none"
        raise InputError(f"{path} has no function {name}; {choice}.")
    program = getattr(function, "program_text", "")
    return OwnMethod(name, folder, function, hashlib.sha256(texts + program.encode()).hexdigest())


@cache
def _imported(path: Path, helpers: frozenset[Path], texts: bytes) -> tuple[ModuleType, Folder]:
    """The file as a module, imported anew whenever its or its helpers' `texts` have changed."""
    names = (helper.relative_to(path.parent).parts[0].removesuffix(".py") for helper in helpers)
    folder = Folder(path.parent, frozenset(names))
    name = f"own_method_{hashlib.sha256(bytes(path) + texts).hexdigest()[:10]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    with folder.running(f"{path.name} can't be imported"):
        spec.loader.exec_module(module)
    return module, folder


def _imported_files(path: Path, seen: set[str]) -> Iterator[Path]:
    """The modules beside a file that its import statements name, and in turn theirs."""
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError:  # importing it will say where
        return
    for node in ast.walk(tree):
        names = [one.name for one in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom) and node.module:
            names = [node.module]
        for top in {name.partition(".")[0] for name in names} - seen:
            seen.add(top)
            if (file := path.with_name(f"{top}.py")).is_file():
                yield from (file, *_imported_files(file, seen))
            # A bare folder yields to an installed package of its name.
            elif (file.with_suffix("") / "__init__.py").exists() or not _is_installed(top):
                yield from file.with_suffix("").rglob("*.py")


def _is_installed(name: str) -> bool:
    spec = PathFinder.find_spec(name)
    return name in (*sys.stdlib_module_names, nucalib.__name__) or bool(spec and spec.origin)


def _is_own(value: object, module: str) -> bool:
    return getattr(value, "__module__", "") == module or hasattr(value, "program_text")
