"""Track the files of a library that is split by polarity, so that a rerun replaces those and no others."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ccsbench.chem.polarity import POLARITY_NAMES
from ccsbench.errors import OutputError
from ccsbench.utils.checkpoints import compute_run_key
from ccsbench.utils.files import compute_file_digest, get_cache_directory
from ccsbench.utils.output_validation import is_input_path

logger = logging.getLogger(__name__)


class PolarityFiles:
    """The files `NAME_positive` and `NAME_negative` of an output path.

    The user did not name them, so one is replaced or deleted only if the cache has a marker for its checksum.
    """

    def __init__(self, output_path: Path) -> None:
        self.output_path = output_path
        is_compressed = output_path.suffix.lower() == ".gz"
        suffix = "".join(output_path.suffixes[-2:]) if is_compressed else output_path.suffix
        stem = output_path.name.removesuffix(suffix)
        self.paths = {
            name: output_path.with_name(f"{stem}_{name}{suffix}") for name in POLARITY_NAMES.values()
        }

    def register_files(self, temporary_paths: Mapping[str, Path]) -> None:
        """Mark each polarity's new file as ours, or raise `OutputError` if it would overwrite other data."""
        digests = {polarity: compute_file_digest(path) for polarity, path in temporary_paths.items()}
        for polarity, path in self.paths.items():
            if (
                path.is_file()
                and compute_file_digest(path) != digests[polarity]
                and not self._is_registered(path)
            ):
                raise OutputError(
                    f"{path} would be overwritten, but it was edited or is not from an earlier run with this "
                    "output. Move or delete it, or choose another `out=...`."
                )
        with suppress(OSError):  # with a read-only cache, a rerun only refuses more
            for digest in digests.values():
                self._get_marker_path(digest).touch()

    def remove_stale_files(self, is_split: bool, inputs: Iterable[object]) -> None:
        """Delete the earlier result for this output path, where the new files have not replaced it."""
        for path in filter(Path.is_file, [self.output_path] if is_split else self.paths.values()):
            if is_split or (self._is_registered(path) and not is_input_path(path, inputs)):
                path.unlink()
                logger.info(f"Removed {path}, which the new library replaces.")
            else:
                logger.warning(f"{path} is not part of the new library {self.output_path}, and was kept.")

    def _is_registered(self, path: Path) -> bool:
        with suppress(OSError):
            return self._get_marker_path(compute_file_digest(path)).exists()
        return False

    def _get_marker_path(self, digest: str) -> Path:
        return get_cache_directory("written_libraries") / compute_run_key(self.output_path.name, digest)
