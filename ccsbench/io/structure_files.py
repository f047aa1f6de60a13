"""Reading of structures from strings, RDKit molecules, tables, SMILES lists and SDF files."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias, cast

import pandas as pd
from rdkit import Chem

from ccsbench.chem.identifiers import is_notation_like
from ccsbench.chem.lipids.parser import has_known_lipid_class
from ccsbench.chem.structures import Structure, try_standardize_structure
from ccsbench.errors import InputError
from ccsbench.io import Table, TableSource, column_aliases, convert_to_frame, normalize_header, read_chunks
from ccsbench.io.column_detection import StructureTable, require_structure_column
from ccsbench.io.delimited import iter_content_lines
from ccsbench.io.ion_reader import IonReader
from ccsbench.io.json_lines import is_json_lines
from ccsbench.io.readers import get_format_suffix, read_sheet_chunks
from ccsbench.io.records import NumberedRecords, iter_record_chunks
from ccsbench.io.table import MOLBLOCK_COLUMN
from ccsbench.utils.files import PathLike, is_input_file, is_standard_stream

StructureSource: TypeAlias = TableSource | Chem.Mol | Iterable[str | Chem.Mol]

CHUNK_ROWS = 1_000

_EXPECTED_HEADERS = (
    *column_aliases.STRUCTURE,
    *column_aliases.ADDUCT,
    *column_aliases.MAYBE_ADDUCT,
    *column_aliases.NAME_OR_TITLE,
    *column_aliases.MZ,
    *column_aliases.INCHIKEY,
)
_SMILES_SUFFIXES = (".smi", ".smiles")
_MAX_TITLE_LINES = 20
_FILE_SUFFIX = re.compile(
    r"\.(csv|tsv|txt|xls[xmb]?|ods|parquet|pq|smi|smiles|sdf?|mol|msp|mgf|mztab"
    r"|jsonl?|ndjson|gz|zip)$",
    re.I,
)
_SMILES_LINE = re.compile(r"(\S+(?:\s+\|[^|]*\|)?)\s*(.*)", re.S)
# A comma within a name precedes a space or a locant, as in 2,4-D and N,N-dimethylglycine.
_CELL_DELIMITER = re.compile(r"[\t;]|,(?![ 0-9]|[NOS]'?[-,])")
_CXSMILES_OPTIONS = (
    Chem.SmilesWriteParams(),
    Chem.CXSmilesFields.CX_ALL_BUT_COORDS ^ Chem.CXSmilesFields.CX_ATOM_PROPS,
)


def is_file_source(source: StructureSource) -> bool:
    """Check whether `source` is a path: path-like, a standard stream, an existing name or a known suffix."""
    if isinstance(source, str):
        # On Windows, the SMILES `CON` is also the name of a device that exists in every directory.
        is_existing = os.path.exists(source) and not Path(source).is_char_device()  # noqa: PTH110
        return is_standard_stream(source) or is_existing or bool(_FILE_SUFFIX.search(source))
    return isinstance(source, os.PathLike)


def read_structures(
    source: StructureSource,
    column: str | None = None,
    identifier_headers: Sequence[str] = (),
    *,
    all_sheets: bool = False,
) -> Iterator[StructureTable]:
    """Iterate over a source of structures in chunks. An empty table gives one empty chunk.

    Args:
        source: Structures in memory, or the path of a table, a SMILES list or an SDF file.
        column: The header of the structure column, if it is not a standard one.
        identifier_headers: Headers of columns that are accepted instead of a structure column.
        all_sheets: Read all sheets of a workbook. Row numbers then restart on each sheet.
    """
    chunks = _read_source_chunks(
        source,
        (*_EXPECTED_HEADERS, *identifier_headers, column)
        if column
        else (*_EXPECTED_HEADERS, *identifier_headers),
        all_sheets,
        accepts_names=bool(identifier_headers) and column is None,
    )
    first_chunk = next(chunks)
    if column is None and not first_chunk.find_column(*identifier_headers):
        require_structure_column(first_chunk)
    ion_reader = IonReader(first_chunk)
    return (
        StructureTable(table.frame, table.name, column, ion_reader) for table in chain([first_chunk], chunks)
    )


def convert_structures_to_frame(source: StructureSource) -> pd.DataFrame:
    """Convert in-memory structures to a DataFrame. A Series keeps its index."""
    if isinstance(source, pd.DataFrame | Mapping):
        return convert_to_frame(source)
    if isinstance(source, str | Chem.Mol):
        source = [source]
    if not isinstance(source, Iterable):
        raise InputError(f"Expected text, RDKit molecules, a table or a path as structures, got {source!r}.")
    return pd.DataFrame({"smiles": source if isinstance(source, pd.Series) else pd.Series(list(source))})


def _convert_mols_to_smiles(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert a column of RDKit molecules, under any header, to CXSMILES with the priority of molblocks."""
    for _, cells in frame.items():
        if cells.dtype == object and any(isinstance(cell, Chem.Mol) for cell in cells):
            smiles = [
                Chem.MolToCXSmiles(cell, *_CXSMILES_OPTIONS) if isinstance(cell, Chem.Mol) else cell
                for cell in cells
            ]
            frame = frame.assign(**{str(cells.name): smiles})
            return (
                frame
                if normalize_header(str(cells.name)) == "smiles"
                else frame.assign(**{MOLBLOCK_COLUMN: smiles})
            )
    return frame


def iter_numbered_structures(source: StructureSource) -> Iterator[tuple[int, str]]:
    """Yield each row's number and its unparsed structure."""
    for table in read_structures(source):
        yield from table.get_structures().items()


def _read_source_chunks(
    source: StructureSource, expected_headers: Sequence[str], all_sheets: bool, accepts_names: bool
) -> Iterator[Table]:
    if not is_file_source(source):
        return read_chunks(
            _convert_mols_to_smiles(convert_structures_to_frame(source)), chunk_size=CHUNK_ROWS
        )

    path = Path(cast(PathLike, source))
    suffix = get_format_suffix(path)
    if (
        is_input_file(path)
        and suffix in (*_SMILES_SUFFIXES, ".txt", ".csv", "")
        and _is_structure_list(path, suffix, expected_headers if accepts_names else None)
    ):
        return iter_record_chunks(lambda: _iter_list_records(path, suffix), path, CHUNK_ROWS)
    return (read_sheet_chunks if all_sheets else read_chunks)(path, expected_headers, CHUNK_ROWS)


def _iter_uncommented_lines(path: Path) -> Iterator[tuple[int, str]]:
    return ((line_number, line) for line_number, line in iter_content_lines(path) if not line.startswith("#"))


def _is_structure_list(path: Path, suffix: str, name_table_headers: Sequence[str] | None) -> bool:
    """Check whether each line is a structure with an optional name, rather than a row under a header.

    If `name_table_headers` is given, a line may also be a name, unless those headers occur.
    """
    if is_json_lines(path, suffix):
        return False
    _, line = next(_iter_uncommented_lines(path), (0, ""))
    words = {normalize_header(word) for word in re.split(r"[\s,;]+", line[:1000])}
    if suffix in _SMILES_SUFFIXES:
        return not (
            _is_structure_header(line)
            and words & set(map(normalize_header, (*column_aliases.ADDUCT, *column_aliases.MAYBE_ADDUCT)))
        )
    is_header = _has_header(line, name_table_headers or _EXPECTED_HEADERS) or _is_structure_header(line)
    if not line or is_header or (suffix == ".csv" and "," in line):
        return False
    if has_known_lipid_class(line) or isinstance(try_standardize_structure(line.split()[0]), Structure):
        return True
    # A title line is a single cell too, but a header follows it.
    first_lines = [text for _, text in islice(_iter_uncommented_lines(path), _MAX_TITLE_LINES)]
    return name_table_headers is not None and not any(
        _has_header(text, name_table_headers) or _has_several_cells(text) for text in first_lines
    )


def _has_header(line: str, headers: Sequence[str]) -> bool:
    cells = re.split(r"[\t,;]", line[:1000])
    return not set(map(normalize_header, cells)).isdisjoint(map(normalize_header, headers))


def _has_several_cells(line: str) -> bool:
    """Check whether `line` has a delimiter, other than within a lipid name or after a structure."""
    is_list_line = has_known_lipid_class(line) or _starts_with_structure(line)
    return not is_list_line and bool(_CELL_DELIMITER.search(line))


def _starts_with_structure(line: str) -> bool:
    first_word = line.split(maxsplit=1)[0]
    return is_notation_like(first_word) and any(map(str.isalpha, first_word))


def _is_structure_header(line: str) -> bool:
    return normalize_header(re.split(r"[\s,;]", line[:100])[0]) in map(
        normalize_header, column_aliases.STRUCTURE
    )


def _iter_list_records(path: Path, suffix: str) -> NumberedRecords:
    for index, (line_number, line) in enumerate(_iter_uncommented_lines(path)):
        # A name may contain spaces, so only a tab ends it.
        if has_known_lipid_class(line) or not (suffix in _SMILES_SUFFIXES or _starts_with_structure(line)):
            structure, _, name = line.partition("\t")
            yield line_number, {"smiles": structure, "name": name or structure}
        elif (match := _SMILES_LINE.match(line)) and (index or not _is_structure_header(line)):
            yield line_number, {"smiles": match[1], "name": match[2]}
