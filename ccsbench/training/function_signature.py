"""Digests of a function's code and parameters, which are equal in every process that defines it alike."""

import dis
import inspect
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from ccsbench.training.isolation.user_modules import is_user_module, iter_variables
from ccsbench.utils.checkpoints import compute_run_key

_MAX_DEPTH = 6
_MAX_ITEM_COUNT = 1000  # a longer collection is data, not parameters


def compute_function_signature(function: Callable[..., Any]) -> dict[str, str]:
    """Return a digest for the function, and for each variable, helper and user's module that it refers to.

    Numbers, text, small collections, and the user's own code and objects count by value. Anything else,
    such as an array or a library's model, counts by its type alone.
    """
    descriptions: dict[str, list[object]] = {}
    visited_ids: set[int] = set()

    def visit_variable(name: str, value: object) -> None:
        descriptions.setdefault(name, []).append(describe(value, 0))

    def describe(value: Any, depth: int) -> object:
        if value is None or isinstance(value, Number | str | bytes | PurePath | Enum):
            return repr(value)
        if isinstance(value, FunctionType | type | ModuleType):
            name = getattr(value, "__qualname__", value.__name__)
            if _is_user_defined(value) and id(value) not in visited_ids:
                visited_ids.add(id(value))
                for variable_name, item in _iter_references(value):
                    visit_variable(variable_name, item)
            return name
        if isinstance(value, CodeType):  # without its file and line numbers
            return value.co_code, value.co_names, describe(value.co_consts, 0)
        items = _list_items(value) if depth < _MAX_DEPTH else []
        item_descriptions = [describe(item, depth + 1) for item in items]
        if isinstance(value, set | frozenset):
            item_descriptions.sort(key=repr)
        return describe(type(value), depth), item_descriptions

    visit_variable("the function", function)
    return {name: compute_run_key(items) for name, items in descriptions.items()}


def _is_user_defined(definition: Any) -> bool:
    if isinstance(definition, ModuleType):
        return is_user_module(definition)
    module = sys.modules.get(definition.__module__)
    return definition.__module__ == "__main__" or module is None or is_user_module(module)


def _iter_references(definition: Any) -> Iterator[tuple[str, object]]:
    """Yield the names and values that define a function, a class or a module."""
    if isinstance(definition, ModuleType):
        yield from ((f"{definition.__name__}.{name}", value) for name, value in iter_variables(definition))
    elif isinstance(definition, type):
        members = {
            name: value for name, value in vars(definition).items() if name[0] != "_" or callable(value)
        }
        yield definition.__qualname__, (definition.__bases__, members)
    else:
        code = definition.__code__
        yield definition.__qualname__, (code, definition.__defaults__, definition.__kwdefaults__)
        for name, cell in zip(code.co_freevars, definition.__closure__ or (), strict=True):
            with suppress(ValueError):  # the cell is empty
                yield name, cell.cell_contents
        for name in _iter_global_names(code):
            if name in definition.__globals__:
                yield name, definition.__globals__[name]


def _iter_global_names(code: CodeType) -> Iterator[str]:
    yield from (item.argval for item in dis.get_instructions(code) if item.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_global_names(constant)


def _list_items(value: Any) -> list[object]:
    """Return the parts of a small collection, a wrapped function or an object of the user's own class."""
    if isinstance(value, list | tuple | set | frozenset | dict):
        items = value.items() if isinstance(value, dict) else value
        return list(items) if len(value) <= _MAX_ITEM_COUNT else []
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, Namespace | SimpleNamespace) or _is_user_defined(type(value)):
        return list(getattr(value, "__dict__", {}).items())
    return [inspect.getattr_static(value, "__wrapped__", None)]
