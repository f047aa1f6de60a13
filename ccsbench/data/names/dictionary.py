"""A dictionary of common names and CAS numbers, from the PubChem extract in the package `chemicals`.

A subset is packaged, and `scripts/make_compound_dictionary.py` writes it. The extra `names` adds the rest.
"""

import logging
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, version
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ccsbench.chem.identifiers import MOLECULE_SLICE, is_cas_number
from ccsbench.chem.name_normalization import compute_name_keys
from ccsbench.data.names.hits import Evidence, NameHit
from ccsbench.utils.files import get_cache_directory, write_file_atomically

logger = logging.getLogger(__name__)

DICTIONARY_SOURCE = "the compound dictionary"
PACKAGED_DIRECTORY = Path(str(files("ccsbench_raw_sources"))) / "dictionary"
_FORMAT_VERSION = 1  # part of the cache path; increment it when the tables or `compute_name_keys` change
# PubChem lists synonyms by frequency of use, and the rare ones are often wrong.
_COMMON_SYNONYM_COUNT, _MAX_SYNONYM_COUNT = 12, 40
_ANNOTATED_SYNONYM_PATTERN = re.compile(r" [\[(][^\[(]*[\])]$")  # as in "caffeine [usp]"
_EVIDENCE_BY_CODE = (Evidence.PREFERRED_NAME, Evidence.COMMON_SYNONYM, Evidence.RARE_SYNONYM)


class Compound(NamedTuple):
    """An entry of the dictionary."""

    name: str
    cas: str
    smiles: str
    inchikey: str
    synonyms: list[str]


class CompoundDictionary:
    """A table of compounds, and a sorted table of the keys of their names."""

    def __init__(self, directory: Path) -> None:
        self._compounds = _read_columns(directory / "compounds.parquet")
        self._names = _read_columns(directory / "names.parquet")

    def find_hits(self, key: str) -> list[NameHit]:
        """Return the compounds with a name or CAS number whose `compute_name_key` is `key`."""
        keys, hits = self._names["key"], []
        index = bisect_left(keys, key, key=pa.StringScalar.as_py)
        while index < len(keys) and keys[index].as_py() == key:
            compound_index, code = (self._names[name][index].as_py() for name in ("compound", "evidence"))
            smiles, inchikey, name = (
                self._compounds[name][compound_index].as_py() for name in ("smiles", "inchikey", "name")
            )
            hits.append(
                NameHit(smiles, inchikey[MOLECULE_SLICE], name, DICTIONARY_SOURCE, _EVIDENCE_BY_CODE[code])
            )
            index += 1
        return hits

    def find_by_molecule(self, molecule: str) -> list[NameHit]:
        """Return the compound whose InChIKey starts with `molecule`, in a list that is otherwise empty."""
        if (index := self._index_by_molecule.get(molecule)) is None:
            return []
        smiles, name = (self._compounds[name][index].as_py() for name in ("smiles", "name"))
        return [NameHit(smiles, molecule, name, DICTIONARY_SOURCE, Evidence.PREFERRED_NAME)]

    @cached_property
    def _index_by_molecule(self) -> dict[str, int]:
        return {
            key[MOLECULE_SLICE]: index for index, key in enumerate(self._compounds["inchikey"].to_pylist())
        }


@cache
def load_packaged_dictionary() -> CompoundDictionary:
    """Return the dictionary of the measured and the best-known compounds."""
    return CompoundDictionary(PACKAGED_DIRECTORY)


@cache
def load_extended_dictionary() -> CompoundDictionary | None:
    """Return the dictionary of all compounds in `chemicals`, or None without the extra `names`."""
    try:
        package_version = version("chemicals")
    except PackageNotFoundError:
        return None
    directory = get_cache_directory(f"names/chemicals-{package_version}-{_FORMAT_VERSION}")
    with suppress(OSError, pa.ArrowInvalid):  # absent or damaged
        return CompoundDictionary(directory)
    logger.info("Indexing the compound names of the package chemicals, once.")
    write_dictionary(list(iter_chemicals_compounds()), directory)
    return CompoundDictionary(directory)


def iter_chemicals_compounds() -> Iterator[Compound]:
    """Yield the organic compounds of the package `chemicals`."""
    from chemicals.identifiers import ChemicalMetadataDB

    for entry in ChemicalMetadataDB(elements=False):
        if entry.smiles and entry.InChI_key and re.match("C(?![a-z])", entry.formula):
            yield Compound(entry.common_name, entry.CASs, entry.smiles, entry.InChI_key, entry.synonyms)


def write_dictionary(compounds: list[Compound], directory: Path) -> None:
    """Write the two tables that `CompoundDictionary` reads."""
    rows = [
        (name, index, code)
        for index, compound in enumerate(compounds)
        for name, code in _iter_names(compound)
    ]
    names, indexes, codes = zip(*rows, strict=True)
    name_table = pa.table(
        {
            "key": compute_name_keys(pa.array(names)),
            "compound": pa.array(indexes, pa.int32()),
            "evidence": pa.array(codes, pa.int8()),
        }
    )
    name_table = name_table.group_by(["key", "compound"]).aggregate([("evidence", "min")])
    name_table = name_table.rename_columns(["key", "compound", "evidence"]).filter(pc.field("key") != "")
    compound_table = pa.table(
        {
            field: [getattr(compound, field) for compound in compounds]
            for field in ("name", "smiles", "inchikey")
        }
    )
    _write_table(compound_table, directory / "compounds.parquet")
    _write_table(
        name_table.sort_by([("key", "ascending"), ("compound", "ascending")]), directory / "names.parquet"
    )


def _iter_names(compound: Compound) -> Iterable[tuple[str, int]]:
    """Yield each usable name of `compound`, with its index in `_EVIDENCE_BY_CODE`."""
    yield from ((compound.name, 0), (compound.cas, 0))
    for rank, synonym in enumerate(compound.synonyms):
        is_usable = rank < _MAX_SYNONYM_COUNT and not _ANNOTATED_SYNONYM_PATTERN.search(synonym)
        if is_usable or is_cas_number(synonym):
            yield synonym, 1 if rank < _COMMON_SYNONYM_COUNT else 2


def _write_table(table: pa.Table, path: Path) -> None:
    with write_file_atomically(path) as temporary_path:
        pq.write_table(table, temporary_path, compression="zstd", compression_level=12, use_dictionary=False)


def _read_columns(path: Path) -> dict[str, pa.Array]:
    table = pq.ParquetFile(path).read()
    return {name: table[name].combine_chunks() for name in table.column_names}
