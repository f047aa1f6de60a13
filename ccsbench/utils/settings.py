"""Validation of a settings dataclass's values, from a preset, a stored file or the command line."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from typing import Any, Literal, get_args, get_origin, get_type_hints

from ccsbench.errors import InvalidArgumentError

SettingValues = Mapping[str, Any]
_CONSTANTS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "none": None}


def parse_settings(
    settings_type: type,
    presets: Mapping[str, SettingValues],
    preset: str | None = None,
    overrides: SettingValues | None = None,
) -> Any:
    """Create a settings dataclass from its defaults, then `preset`, then `overrides`.

    A value may be a command-line string: JSON, a number, or true, yes, on, false, no, off or none.

    Raises:
        InvalidArgumentError: The preset or a setting is unknown, or a value has the wrong type.
    """
    if preset is not None and preset not in presets:
        raise InvalidArgumentError(
            f"There is no preset {preset!r}; there are: {', '.join(presets) or 'none'}."
        )
    values = {**(presets[preset] if preset else {}), **(overrides or {})}
    names, hints = [field.name for field in fields(settings_type)], get_type_hints(settings_type)
    for name, value in values.items():
        if name not in names:
            raise InvalidArgumentError(
                f"There is no setting {name!r}; there are: {', '.join(names) or 'none'}."
            )
        values[name] = _validate_value(name, hints[name], value)
    return settings_type(**values)


def _validate_value(name: str, hint: Any, value: Any) -> Any:
    """Return `value` converted to the type `hint`."""
    decoded = _decode_string(value) if isinstance(value, str) else value
    # Importing pydantic takes 0.1 s, which every prediction would pay for a stored model's settings.
    for candidate in (value, decoded):
        if _has_exact_type(candidate, hint):
            return tuple(candidate) if get_origin(hint) is tuple else candidate

    from pydantic import TypeAdapter, ValidationError

    adapter = TypeAdapter(hint)
    for candidate in (decoded, value):
        with suppress(ValidationError):
            # Strings are strict, or pydantic would also read "y" or "f" as a boolean.
            converted = adapter.validate_python(candidate, strict=isinstance(candidate, str))
            if not _is_nan(converted):
                return converted
    raise InvalidArgumentError(f"Setting {name} takes {_describe_type(hint)}, not {value!r}.")


def _decode_string(text: str) -> Any:
    if text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    with suppress(ValueError):
        if not isinstance(decoded := json.loads(text), str):
            return decoded
    with suppress(ValueError):
        return float(text.strip('"'))  # ".5" and "inf" are not JSON
    return text


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _has_exact_type(value: Any, hint: Any) -> bool:
    """Return whether `value` is valid without conversion, counting a JSON list as a tuple."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if origin is tuple and arguments[1:] == (...,) and isinstance(value, list | tuple):
        return all(_has_exact_type(item, arguments[0]) for item in value)
    return hint is Any or (type(value) is hint and not _is_nan(value))


def _describe_type(hint: Any) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return " or ".join(map(repr, arguments))
    if origin in (tuple, list) and set(arguments[1:]) <= {...}:
        return f"a list whose items are each {_describe_type(arguments[0])}"
    return f"a value of type {hint if origin else hint.__name__}"
