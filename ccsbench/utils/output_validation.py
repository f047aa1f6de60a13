"""Validation of output paths, and of the file format that their suffix implies."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from ccsbench.errors import OutputError
from ccsbench.utils.files import PathLike, is_standard_stream, resolve_output_path

_SUFFIX_ALIASES = {".tab": ".tsv", ".pq": ".parquet", ".smiles": ".smi", ".htm": ".html"}
_COMPRESSIBLE_SUFFIXES = {".csv", ".tsv", ".smi", ".msp"}
# Any other suffix, such as .txt, implies no format.
_FORMAT_SUFFIXES = _COMPRESSIBLE_SUFFIXES | {
    ".xlsx", ".parquet", ".json", ".html", ".md", ".tex", ".xls", ".xlsm", ".xlsb", ".ods", ".zip", ".bz2",
    ".xz", ".zst", ".7z", ".tar", ".tgz", ".sdf", ".sd", ".mol", ".mol2", ".mgf", ".mzml", ".blib", ".lbm2",
    ".xml", ".jsonl", ".yaml", ".yml", ".feather", ".arrow", ".h5", ".hdf5", ".npy", ".npz", ".pkl", ".rds",
    ".db", ".sqlite", ".pdf", ".docx", ".png", ".svg",
}  # fmt: skip


def infer_format_from_suffix(path: PathLike) -> str | None:
    """Return the canonical suffix of the format that `path` implies, ignoring `.gz`, or None."""
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    suffix = _SUFFIX_ALIASES.get(suffix, suffix)
    return suffix if suffix in _FORMAT_SUFFIXES else None


def is_input_path(path: Path, inputs: Iterable[object]) -> bool:
    """Return whether the existing file `path` is one of those `inputs` that are paths."""
    files = (source for source in inputs if isinstance(source, str | os.PathLike))
    return any(os.path.exists(file) and path.samefile(file) for file in files)  # noqa: PTH110


def validate_output_path(
    path: PathLike, description: str, formats: Collection[str], inputs: Iterable[object] = ()
) -> None:
    """Check an output path before any work is done for it.

    Args:
        path: The output file, or `-` for standard output.
        description: The content, such as "a table", for error messages.
        formats: The supported suffixes, with the default first.
        inputs: The operation's inputs. Those that are paths must not be overwritten.

    Raises:
        OutputError: `path` is not writable, is an input, or implies an unsupported format or compression.
    """
    if is_standard_stream(path):
        return
    if resolve_output_path(path).exists() and is_input_path(Path(path), inputs):
        raise OutputError(f"{path} is also an input; choose another name for the output.")
    suffix = infer_format_from_suffix(path)
    if suffix is not None and suffix not in formats:
        raise OutputError(f"{path}: {description} is written as {' or '.join(formats)}, not as {suffix}.")
    if Path(path).suffix.lower() == ".gz" and (suffix or next(iter(formats))) not in _COMPRESSIBLE_SUFFIXES:
        raise OutputError(f"{path}: {description} is not compressed in this format; omit the .gz.")
