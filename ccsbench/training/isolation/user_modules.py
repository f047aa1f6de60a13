"""Copy the user's own modules to another process, with the source and the variables that they have now.

Pickle refers to an importable module by name, which alone would lose an assignment such as `config.RATE = 1`.
"""

import pickle
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from ccsbench.errors import ModelError
from ccsbench.training.isolation.pickling import try_pickle

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_PACKAGE_DIRECTORY_NAMES = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class ModuleSnapshot:
    """The source of a module, and its variables by dotted name, each with its type's name and its pickle."""

    path: str | None  # None for a namespace package
    source: bytes
    search_locations: list[str] | None
    variables: dict[str, tuple[str, bytes | None]]

    @classmethod
    def from_module(cls, module: ModuleType) -> "ModuleSnapshot":
        path, locations = vars(module).get("__file__"), vars(module).get("__path__")
        variables = {
            name: (type(value).__name__, try_pickle(value)) for name, value in iter_variables(module)
        }
        source = Path(path).read_bytes() if path else b""
        return cls(path, source, None if locations is None else list(locations), variables)

    def restore(self, module: ModuleType) -> None:
        """Execute the source in `module`, and assign each variable that the import leaves different.

        Raises:
            ModelError: Such a variable cannot be pickled.
        """
        exec(compile(self.source, self.path or module.__name__, "exec"), vars(module))
        imported_values = dict(iter_variables(module))
        for name, (type_name, content) in self.variables.items():
            if content is None and type(imported_values.get(name)).__name__ != type_name:
                raise create_isolation_error(f"{module.__name__}.{name}", f"a {type_name} cannot be pickled")
            # An equal value is not replaced, so that a sentinel keeps its identity.
            if content and (name not in imported_values or try_pickle(imported_values[name]) != content):
                owner_name, _, attribute = name.rpartition(".")
                setattr(vars(module)[owner_name] if owner_name else module, attribute, pickle.loads(content))


class SnapshotImporter(MetaPathFinder, Loader):
    """An importer that restores a module from its snapshot, whatever has happened to its file since."""

    def __init__(self, snapshots: Mapping[str, ModuleSnapshot]) -> None:
        self._snapshots = snapshots

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if (snapshot := self._snapshots.get(name)) is None:
            return None
        spec = ModuleSpec(name, self, origin=snapshot.path)
        spec.submodule_search_locations = snapshot.search_locations
        spec.has_location = snapshot.path is not None
        return spec

    def exec_module(self, module: ModuleType) -> None:
        self._snapshots[module.__name__].restore(module)


def create_isolation_error(variable: str, reason: object) -> ModelError:
    """Return the error for a `variable` that cannot be copied to another process."""
    return ModelError(
        f"The function cannot be isolated: each training runs in a new process, and {variable} cannot be "
        f"copied there ({reason}). Create it inside the function, or at the top of an imported module."
    )


def is_user_module(module: object) -> bool:
    """Return whether `module` is Python source outside CCSBench, installed packages and Python's library."""
    path = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return (
        isinstance(module, ModuleType)
        and isinstance(path, str)
        and path.endswith(".py")
        and module.__name__.partition(".")[0] not in ("__main__", "ccsbench", "ccsbench_baselines")
        and not _PACKAGE_DIRECTORY_NAMES.intersection(Path(path).parts)
        and not Path(path).is_relative_to(_STANDARD_LIBRARY)
        and Path(path).is_file()
    )


def list_user_modules() -> dict[str, ModuleType]:
    """Return the user's imported modules, and the namespace packages that contain them, by name."""
    modules = {name: module for name, module in list(sys.modules.items()) if is_user_module(module)}
    for name in list(modules):
        while (name := name.rpartition(".")[0]) in sys.modules:
            if not getattr(sys.modules[name], "__file__", None):
                modules[name] = sys.modules[name]
    return {name: module for name, module in modules.items() if name == module.__name__}


def iter_variables(module: ModuleType) -> Iterator[tuple[str, Any]]:
    """Yield the module's variables, and the public attributes of the classes and functions it defines."""
    for name, value in list(vars(module).items()):
        if not name.isidentifier() or name.startswith("__") or isinstance(value, ModuleType):
            continue
        yield name, value
        if isinstance(value, type | FunctionType) and value.__module__ == module.__name__:
            yield from ((f"{name}.{key}", item) for key, item in vars(value).items() if key[0] != "_")
