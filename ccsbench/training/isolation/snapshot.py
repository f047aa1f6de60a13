"""The state of a function at one moment, from which another process restores it."""

import inspect
import io
import multiprocessing
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from ccsbench.errors import CCSBenchError
from ccsbench.training.isolation.library_settings import LibrarySettings
from ccsbench.training.isolation.pickling import StatePickler
from ccsbench.training.isolation.user_modules import (
    ModuleSnapshot,
    SnapshotImporter,
    create_isolation_error,
    list_user_modules,
)


@dataclass(frozen=True)
class FunctionSnapshot:
    """A function with its closure, its globals, the user's modules and the libraries' settings."""

    content: bytes  # two pickles: the function, and the definitions in `__main__` that it uses
    modules: dict[str, ModuleSnapshot]
    library_settings: LibrarySettings
    referenced_modules: list[str]
    script_path: str | None
    start_method: str | None

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> "FunctionSnapshot":
        """Take the snapshot, or raise `ModelError` if the function uses an object that cannot be copied."""
        pickler, main_variables = StatePickler(), vars(sys.modules["__main__"])
        with _pickle_unimportable_modules_by_value() as unimportable_names:
            try:
                pickler.dump(function)
            except Exception as error:  # an object's own `__reduce__` may raise anything
                raise create_isolation_error(_describe_last_object(pickler), error) from None
            used_ids = set(map(id, pickler.definitions))
            pickler.dump({name: value for name, value in main_variables.items() if id(value) in used_ids})
            modules = {
                name: ModuleSnapshot.from_module(module)
                for name, module in list_user_modules().items()
                if name not in unimportable_names
            }
        names = [
            item.__name__ if isinstance(item, ModuleType) else item.__module__ for item in pickler.definitions
        ]
        return cls(
            pickler.stream.getvalue(),
            modules,
            LibrarySettings(),
            [name for name in dict.fromkeys(names) if name and name not in unimportable_names],
            main_variables.get("__file__"),
            multiprocessing.get_start_method(allow_none=True),
        )

    def restore(self) -> Callable[..., Any]:
        """Return a copy of the function. This replaces `__main__`, so call it only in a new process."""
        sys.meta_path.insert(0, SnapshotImporter(self.modules))
        # The function's own process pools and pickles find its helpers by their names in `__main__`.
        main_module = sys.modules["__main__"] = ModuleType("__main__")
        main_module.__file__ = self.script_path
        multiprocessing.set_start_method(self.start_method, force=True)
        unpickler = pickle.Unpickler(io.BytesIO(self.content))
        try:
            function = unpickler.load()
            vars(main_module).update(unpickler.load())
        except CCSBenchError:
            raise
        except Exception as error:
            raise create_isolation_error("an object that it uses", repr(error)) from error
        self.library_settings.restore()
        return function


@contextmanager
def _pickle_unimportable_modules_by_value() -> Iterator[set[str]]:
    """Yield the names of the modules that have no source, or whose import is the caller of this snapshot."""
    running_names = {
        info.frame.f_globals.get("__name__") for info in inspect.stack(0) if info.function == "<module>"
    }
    modules = [module for name, module in list_user_modules().items() if name in running_names]
    modules += [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        and name == module.__name__ != "__main__"
        and "." not in name
        and not (module.__spec__ or {"__file__", "__path__"} & set(vars(module)))
    ]
    registered_names = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in modules if module.__name__ not in registered_names]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _describe_last_object(pickler: StatePickler) -> str:
    """Return the variable that holds the object at which `pickler` failed, or else its type."""
    for function in pickler.definitions:
        if isinstance(function, FunctionType):
            with suppress(ValueError):  # a closure cell is empty
                for name, value in (function.__globals__ | dict(inspect.getclosurevars(function)[0])).items():
                    if value is pickler.last_object and not name.startswith("__"):
                        return f"its variable {name}"
    return f"a {type(pickler.last_object).__name__} that it uses"
