"""Pickling of a function and the objects that it refers to. The bytes go only to child processes."""

import functools
import io
import pickle
import sys
from multiprocessing.connection import _ConnectionBase  # a pipe is not a `Connection` on Windows
from multiprocessing.managers import BaseProxy
from multiprocessing.shared_memory import ShareableList, SharedMemory
from operator import attrgetter
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors

# These can be pickled, but every copy would refer to the same memory.
_SHARED_STATE_TYPES = (BaseProxy, _ConnectionBase, ShareableList, SharedMemory)
_CACHED_FUNCTION_TYPE = type(functools.cache(len))
_RDKIT_FUNCTION_TYPE = type(Chem.MolFromSmiles)
_LOSSLESS_MOL_OPTIONS = Chem.PropertyPickleOptions.AllProps | Chem.PropertyPickleOptions.CoordsAsDouble


class StatePickler(cloudpickle.Pickler):
    """A pickler that also copies cached functions and common RDKit objects, and records what it visits.

    Attributes:
        definitions: The visited modules, classes and functions.
        last_object: The object that was visited last: after an error, its cause.
    """

    def __init__(self) -> None:
        self.stream = io.BytesIO()
        super().__init__(self.stream)
        self.definitions: list[Any] = []
        self.last_object: object = None

    def reducer_override(self, value: Any) -> Any:
        self.last_object = value
        if isinstance(value, ModuleType | type | FunctionType | _CACHED_FUNCTION_TYPE):
            self.definitions.append(value)
        if isinstance(value, _SHARED_STATE_TYPES):
            raise pickle.PicklingError(f"a {type(value).__name__} shares its state between processes")
        if type(value) is _CACHED_FUNCTION_TYPE and not _is_importable(value):
            return _create_cached_function, (value.__wrapped__, value.cache_parameters())
        if type(value) is _RDKIT_FUNCTION_TYPE and _is_importable(value):
            return getattr, (sys.modules[value.__module__], value.__name__)
        if type(value) is Chem.Mol:  # its own pickle omits the properties, and rounds the coordinates
            return Chem.Mol, (value.ToBinary(_LOSSLESS_MOL_OPTIONS),)
        if type(value) is rdFingerprintGenerator.FingerprintGenerator64 and _has_lossless_json(value):
            return rdFingerprintGenerator.FingerprintGeneratorFromJSON, (value.ToJSON(),)
        if type(value) is rdMolDescriptors.Properties:
            return rdMolDescriptors.Properties, (list(value.GetPropertyNames()),)
        return super().reducer_override(value)


def try_pickle(value: object) -> bytes | None:
    """Return the pickle of `value`, or None if it has none."""
    pickler = StatePickler()
    try:
        pickler.dump(value)
    except Exception:  # an object's own `__reduce__` may raise anything
        return None
    return pickler.stream.getvalue()


def _is_importable(function: Any) -> bool:
    """Return whether another process finds `function` under its name in its module."""
    if function.__module__ in ("__main__", *cloudpickle.list_registry_pickle_by_value()):
        return False
    try:
        return attrgetter(function.__name__)(sys.modules.get(function.__module__)) is function
    except AttributeError:
        return False


def _has_lossless_json(generator: Any) -> bool:
    """Return whether a fingerprint generator equals its copy. RDKit's JSON omits a few options."""
    copy = rdFingerprintGenerator.FingerprintGeneratorFromJSON(generator.ToJSON())
    probe = Chem.MolFromSmiles("C/C=C/[C@H](N)C(=O)Oc1ccc(cc1)C1CCC(C#N)CC1")
    return generator.GetSparseCountFingerprint(probe) == copy.GetSparseCountFingerprint(probe)


def _create_cached_function(function: FunctionType, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
