"""Write a library as one file or one file per polarity, plus a table of the refused rows."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

import pandas as pd

from ccsbench.chem.polarity import POLARITY_NAMES
from ccsbench.errors import InputError, InvalidArgumentError
from ccsbench.inference.library_entries import LibraryEntryBuilder
from ccsbench.inference.library_files import PolarityFiles
from ccsbench.inference.library_formats import LIBRARY_FORMATS
from ccsbench.inference.output_columns import PredictionChunk
from ccsbench.io.writers import format_delimited_text, open_text_output, validate_output_table
from ccsbench.utils.files import commit_temporary_file, is_standard_stream
from ccsbench.utils.output_validation import validate_output_path


class LibraryWriter:
    """A writer of predictions in one of the `LIBRARY_FORMATS`."""

    def __init__(self, format_name: str, output_path: Path, inputs: Sequence[object]) -> None:
        """Validate the output paths, before any prediction runs. None may overwrite one of `inputs`."""
        self.library_format = LIBRARY_FORMATS[format_name]
        self.output_path = output_path
        self.polarity_files = PolarityFiles(output_path)
        self.inputs = inputs
        self.description = f"a library for {format_name}"
        validate_output_path(output_path, self.description, [self.library_format.suffix], inputs)
        self.refusals_path = output_path.with_name(f"{output_path.name}.refused.csv")
        validate_output_table(self.refusals_path, inputs)

    def write(
        self, chunks: Iterable[PredictionChunk], work_directory: Path, entry_builder: LibraryEntryBuilder
    ) -> tuple[list[Path], Path | None]:
        """Write the chunks by way of temporary files in `work_directory`.

        Returns:
            The paths of the libraries, and the path of the table of refused rows if one was written.
        """
        temporary_paths: dict[str, Path] = {}
        temporary_refusals_path, refused_count = work_directory / "temporary-refused.csv", 0
        format_entries = self.library_format.create_formatter()
        with ExitStack() as stack:
            streams: dict[str, TextIO] = {}
            refusals_stream = stack.enter_context(open_text_output(temporary_refusals_path))
            for chunk_index, chunk in enumerate(chunks):
                chunk_entries = entry_builder.build_entries(chunk)
                has_ccs = pd.RangeIndex(len(chunk.ions)).isin(chunk_entries["output_index"])
                refused_count += (~has_ccs).sum()
                refused_rows = chunk._replace(ions=chunk.ions[~has_ccs]).to_frame()
                refusals_stream.write(format_delimited_text(refused_rows, chunk_index == 0))
                for polarity, entries in self._split_by_polarity(chunk_entries):
                    if is_new_file := polarity not in temporary_paths:
                        path = work_directory / f"temporary-{polarity}{self.output_path.suffix}"
                        temporary_paths[polarity] = path
                        streams[polarity] = stack.enter_context(open_text_output(path))
                    streams[polarity].write(format_entries(entries, is_new_file))
        is_split = len(temporary_paths) > 1
        library_paths = {
            polarity: self._get_polarity_path(polarity) if is_split else self.output_path
            for polarity in sorted(temporary_paths)
        }
        if is_split:
            self.polarity_files.register_files(temporary_paths)
        refusals_path = self._commit_refusals(temporary_refusals_path if refused_count else None)
        if not temporary_paths:
            hint = f" The reasons are in {refusals_path}." if refusals_path else ""
            raise InputError(f"No ion has a prediction, so no library was written.{hint}")
        for polarity, library_path in library_paths.items():
            commit_temporary_file(temporary_paths[polarity], library_path)
        if not is_standard_stream(self.output_path):
            self.polarity_files.remove_stale_files(is_split, self.inputs)
        return list(library_paths.values()), refusals_path

    def _split_by_polarity(self, entries: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
        """Group the entries by output file. The polarity is empty where one file holds both."""
        if self.library_format.is_polarity_aware:
            return [("", entries)] if len(entries) else []
        return entries.groupby(entries["charge"].clip(-1, 1).map(POLARITY_NAMES))

    def _get_polarity_path(self, polarity: str) -> Path:
        if is_standard_stream(self.output_path):
            raise InvalidArgumentError(
                f"Standard output can hold {self.description} in one polarity only; "
                "pass `polarity=positive` or `polarity=negative`."
            )
        path = self.polarity_files.paths[polarity]
        validate_output_path(path, self.description, [self.library_format.suffix], self.inputs)
        return path

    def _commit_refusals(self, temporary_path: Path | None) -> Path | None:
        """Commit the table of refused rows and return its path, or delete a stale table if there are none."""
        if is_standard_stream(self.output_path):
            sys.stderr.write(temporary_path.read_text("utf-8") if temporary_path else "")
        elif temporary_path:
            commit_temporary_file(temporary_path, self.refusals_path)
            return self.refusals_path
        else:
            self.refusals_path.unlink(missing_ok=True)
        return None
