"""Translation of the Python keywords in library messages into the flags of the running command."""

import ast
import logging
import re
import shlex
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ccsbench.errors import CCSBenchError, CCSBenchWarning
from ccsbench.utils.progress import use_message_formatter

logger = logging.getLogger(__name__)

# The keywords whose flag is not simply the keyword with hyphens.
_FLAGS_BY_KEYWORD = {
    "adducts": "--adduct",
    "allowed_hosts": "--allow-host",
    "chemical_class": "--class",
    "columns": "--map",
    "only_check": "--check",
    "percentages": "--percent",
    "seeds": "--seed",
    "settings": "--set",
    "splits": "--split",
    "variants": "--variant",
}
_KEYWORD_PATTERN = re.compile(r"`([a-z_]+)=([^`]*)`")


class FlagFormatter:
    """A formatter that rewrites backticked keywords, such as `replace=True`, as one command's flags."""

    def __init__(self, options: Iterable[Any]) -> None:
        self._options_by_flag = {flag: option for option in options for flag in option.opts}

    def format_message(self, message: str) -> str:
        """Return `message` with flags for its keywords. A keyword that has no flag is left unchanged."""
        return _KEYWORD_PATTERN.sub(self._format_match, message)

    def _format_match(self, match: re.Match[str]) -> str:
        source = f"call({match[1]}={match[2]})"
        arguments: Mapping[Any, ast.expr] = {match[1]: ast.Name(match[2])}
        try:
            call = ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError):  # a bare value, such as a path
            call = None
        if isinstance(call, ast.Call):
            arguments = {keyword.arg: keyword.value for keyword in call.keywords}
        flags = [self._format_flag(str(keyword), value, source) for keyword, value in arguments.items()]
        return " ".join(flags) if all(flags) else match[0]

    def _format_flag(self, keyword: str, value: ast.expr, source: str) -> str:
        """Return the command-line form of one keyword argument, or "" if it has none."""
        flag = _FLAGS_BY_KEYWORD.get(keyword, "--" + keyword.replace("_", "-"))
        if (option := self._options_by_flag.get(flag)) is None:
            return ""
        match value:
            case ast.Constant(True):
                return flag
            case ast.Constant(False):
                return next(iter(option.secondary_opts), "")
            case ast.Constant(None):
                return ""
            case ast.Dict(keys, values):
                texts = [
                    f"{_format_value(key, source)}={_format_value(item, source)}"
                    for key, item in zip(keys, values, strict=True)
                    if key
                ]
            case ast.List(items) | ast.Tuple(items):
                texts = [_format_value(item, source) for item in items]
            case _:
                texts = [_format_value(value, source)]
        return " ".join(flag if text == "..." else f"{flag} {text}" for text in texts)


def _format_value(value: ast.expr, source: str) -> str:
    match value:
        case ast.Constant(str(text)):
            return shlex.quote(text)
        case ast.Name(placeholder):
            return placeholder
        case _:
            return ast.get_source_segment(source, value) or ""


@contextmanager
def use_flags_in_messages(options: Iterable[Any]) -> Iterator[None]:
    """Rewrite keywords as the flags of `options` in the block's errors, warnings and log messages."""
    format_message = FlagFormatter(options).format_message
    default_showwarning = warnings.showwarning

    def log_warning(message: Warning | str, category: type[Warning], *args: Any, **kwargs: Any) -> None:
        if issubclass(category, CCSBenchWarning):
            logger.warning(str(message))  # without the Python source location
        else:
            default_showwarning(message, category, *args, **kwargs)

    warnings.showwarning = log_warning
    try:
        with use_message_formatter(format_message):
            yield
    except CCSBenchError as error:
        raise CCSBenchError(format_message(str(error))) from error
    finally:
        warnings.showwarning = default_showwarning
