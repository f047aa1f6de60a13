"""Copy the random state and the global settings that a script usually gives to installed libraries."""

import pickle
import sys
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

# By module, the name of each getter and its setter.
_ACCESSORS = {
    "random": {"getstate": "setstate"},
    "numpy.random": {"get_state": "set_state"},
    "torch": {
        "initial_seed": "manual_seed",  # this also seeds the GPU, without initialising it
        "get_rng_state": "set_rng_state",
        "get_default_dtype": "set_default_dtype",
        "get_num_threads": "set_num_threads",
        "get_float32_matmul_precision": "set_float32_matmul_precision",
        "are_deterministic_algorithms_enabled": "use_deterministic_algorithms",
    },
}


class LibrarySettings(MetaPathFinder):
    """The settings of the libraries that are imported when this object is created."""

    def __init__(self) -> None:
        self._values = {
            name: {getter: pickle.dumps(getattr(sys.modules[name], getter)()) for getter in accessors}
            for name, accessors in _ACCESSORS.items()
            if sys.modules.get(name)
        }

    def restore(self) -> None:
        """Apply the settings of each library now or, to avoid a slow import, when it is imported."""
        for name in [name for name in self._values if name in sys.modules]:
            _apply_settings(sys.modules[name], self._values.pop(name))
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if (values := self._values.pop(name, None)) is None:
            return None
        spec: Any = find_spec(name)
        self._values[name] = values  # a caller may look for the library without importing it
        execute_module = spec.loader.exec_module

        def execute_and_configure(module: ModuleType) -> None:
            execute_module(module)
            _apply_settings(module, values)

        spec.loader.exec_module = execute_and_configure
        return spec


def _apply_settings(library: ModuleType, values: dict[str, bytes]) -> None:
    for getter, content in values.items():
        if pickle.dumps(getattr(library, getter)()) != content:  # some setters take seconds
            getattr(library, _ACCESSORS[library.__name__][getter])(pickle.loads(content))
