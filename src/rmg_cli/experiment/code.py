"""Code that a config names: importing it, and digesting its source for the store's keys."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, reduce
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from rmg_cli.errors import InputError
from rmg_cli.experiment.schema import locate, suggest
from rmg_cli.methods import METHODS, method_class

_PACKAGE = Path(__file__).parents[1]
LOCAL = "source "  # starts the state of a package that is not installed, and so has no version


def digest(*parts: Any) -> str:
    """A short, stable digest of plain data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def describe(error: BaseException) -> str:
    """An exception in one line."""
    return " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")


@dataclass(frozen=True)
class Code:
    """A class or function: built in, at an import path, or in `file.py:name`.

    A file's text travels with it, so every worker runs the very code that was digested.
    """

    name: str
    folder: Path  # the modules here can be imported
    text: bytes | None = field(default=None, repr=False)

    @classmethod
    def find(cls, name: str, folder: Path) -> "Code":
        file, _, attribute = name.rpartition(":")
        if file.endswith(".py"):
            path = Path(locate(file, folder))
            try:
                return cls(f"{path}:{attribute}", path.parent, path.read_bytes())
            except OSError as error:
                raise InputError(f"cannot read {path}: {error.strerror}") from error
        if name.endswith(".py"):
            raise InputError(f"say which class or function, as in {name}:Name")
        if name not in METHODS and "." not in name and ":" not in name:
            raise InputError(
                f"unknown name {name}; {suggest(name, METHODS)}. "
                "Your own is package.module.Name or file.py:Name"
            )
        return cls(name, folder.resolve())

    @property
    def short_name(self) -> str:
        """The name without a file's folder, which differs between machines."""
        return Path(self.name).name

    def load(self) -> Any:
        if self.name in METHODS:
            return method_class(self.name)
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))
        where, attribute = self._parts()
        try:
            module = import_module(where) if self.text is None else _execute(where, self.text)
            return reduce(getattr, attribute.split("."), module)
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot load {self.name}: {describe(error)}") from error

    def text_digest(self) -> str:
        return hashlib.sha256(self.text or b"").hexdigest()

    def imports(self) -> dict[str, str]:
        """What the code imports: each package's version if installed, or else its digest."""
        if self.name in METHODS:
            return {}  # own_source_digest is in every key
        self.load()
        found: dict[str, str] = {}
        where = self._parts()[0]
        for module in [where] if self.text is None else _imports(self.text):
            _trace(module.partition(".")[0], found, self.folder)
        return found

    def _parts(self) -> tuple[str, str]:
        where, _, attribute = self.name.rpartition(":" if ":" in self.name else ".")
        return where, attribute


@cache
def _execute(path: str, text: bytes) -> ModuleType:
    # Not imported: Python's bytecode cache misses an edit made within the same second.
    module = ModuleType(f"{Path(path).stem}_{hashlib.sha256(text).hexdigest()[:8]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    cloudpickle.register_pickle_by_value(module)  # its own joblib workers cannot import it
    exec(compile(text, path, "exec"), module.__dict__)
    return module


def _imports(text: bytes) -> Iterator[str]:
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module


def _trace(package: str, found: dict[str, str], folder: Path) -> None:
    if package in found or package in sys.stdlib_module_names | {"rmg_cli", "__main__"}:
        return
    if (spec := find_spec(package)) is None:
        return
    roots = [Path(root) for root in spec.submodule_search_locations or [spec.origin or ""]]
    for beside in (folder / f"{package}.py", folder / package / "__init__.py"):
        # A process has one module of a name, so another folder's would run in its place.
        if beside.is_file() and beside.resolve() != Path(spec.origin or "").resolve():
            raise InputError(f"{beside} cannot be imported, as {roots[0]} has its name; rename one")
    if {"site-packages", "dist-packages"} & set(roots[0].parts) and package in _distributions():
        found[package] = ",".join(sorted(map(metadata.version, _distributions()[package])))
        return
    files = [file for root in roots for file in _source_files(root)]
    found[package] = LOCAL + _files_digest(files)
    for file in files:
        for module in _imports(file.read_bytes()) if file.suffix == ".py" else ():
            _trace(module.partition(".")[0], found, folder)


_distributions = cache(metadata.packages_distributions)


def _source_files(root: Path) -> list[Path]:
    if root.is_file():
        return [root]
    suffixes = {".py", ".cu", ".cuh", ".h", ".so", ".pyd"}
    return sorted(file for file in root.rglob("*") if file.suffix in suffixes)


def _files_digest(files: list[Path]) -> str:
    return digest([(file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files])


def own_source_digest(package: Path = _PACKAGE) -> str:
    """Covers the built-in methods, all that lies under them, and how a trial is run and scored."""
    parts = ["methods", "graphs", "kernels", "experiment/trial.py", "experiment/estimators.py"]
    return _files_digest([file for part in parts for file in _source_files(package / part)])
