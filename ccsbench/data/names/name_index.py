"""An index from names and identifiers to molecules, over the editions and the compound dictionary."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ccsbench.chem.identifiers import INCHIKEY_PATTERN, MOLECULE_SLICE, find_cas_numbers
from ccsbench.chem.name_normalization import compute_name_key, compute_name_keys, remove_stereo_prefixes
from ccsbench.data.names import source_identifiers
from ccsbench.data.names.abbreviations import NAME_BY_ABBREVIATION
from ccsbench.data.names.dictionary import load_extended_dictionary, load_packaged_dictionary
from ccsbench.data.names.hits import Evidence, NameHit, lacks_main_name, select_winning_hits

_SYNONYM_COMMA_PATTERN = r"([A-Za-z]{3}|\)),([A-Za-z])"  # as in "Galantamine,Galanthamine", but not "N,N-"
_ION_COLUMNS = ["id", "smiles", "inchikey"]
_ROW_COLUMNS = ["id", "name", "cas", "source", "file", "row", "reason", "is_own"]


class _Names(NamedTuple):
    """The distinct names, as parallel arrays. A list of synonyms has an element for each, and for itself."""

    text: pa.Array
    key: pa.Array
    bare_key: pa.Array  # without a stereo prefix; empty if the name has none
    cell: pa.Array  # the index of the distinct cell


@dataclass(frozen=True, eq=False)
class NameIndex:
    """The names of `ions`, from the `rows` of their provenance. Without those, only the dictionary's."""

    ions: pd.DataFrame = field(default_factory=lambda: _create_empty_table(_ION_COLUMNS).set_index("id"))
    rows: pd.DataFrame = field(default_factory=lambda: _create_empty_table(_ROW_COLUMNS))

    def find_hits(self, identifier: str, *, extended: bool = True) -> list[NameHit]:
        """Return all evidence on a name, CAS number, accession or InChIKey.

        With `extended`, the dictionary of the extra `names` is consulted if the evidence is otherwise weak.
        """
        if INCHIKEY_PATTERN.fullmatch(identifier.upper()):
            return self._find_inchikey_hits(identifier.upper()[MOLECULE_SLICE], extended)
        if not (key := compute_name_key(identifier)):
            return []
        hits = [*self._iter_name_hits(key), *load_packaged_dictionary().find_hits(key)]
        if lacks_main_name(hits) and (full_name := NAME_BY_ABBREVIATION.get(identifier.upper())):
            return self.find_hits(full_name, extended=extended)
        if source_identifiers.is_source_identifier(identifier):
            hits += self._iter_cas_hits(identifier)
            hits = hits or list(self._iter_raw_file_hits(identifier))
        if extended and lacks_main_name(hits) and (dictionary := load_extended_dictionary()):
            hits += dictionary.find_hits(key)
        return hits

    def find_containing(self, text: str, *, whole_word: bool) -> list[NameHit]:
        """Return a hit for each trusted name in the editions that contains `text`."""
        if whole_word:
            is_match = pc.match_substring_regex(self._names.text, rf"\b{re.escape(text)}\b", ignore_case=True)
        elif key := compute_name_key(text):
            is_match = pc.match_substring(self._names.key, key)
        else:
            return []
        indexes = pc.indices_nonzero(is_match).to_pylist()
        return [hit for index in indexes for hit in self._iter_hits(index) if hit.evidence.weight]

    def _find_inchikey_hits(self, molecule: str, extended: bool) -> list[NameHit]:
        if smiles := self._smiles_by_molecule.get(molecule):
            return [NameHit(smiles, molecule, molecule, "", Evidence.SOURCE_NAME)]
        hits = load_packaged_dictionary().find_by_molecule(molecule)
        if extended and not hits and (dictionary := load_extended_dictionary()):
            return dictionary.find_by_molecule(molecule)
        return hits

    def _iter_name_hits(self, key: str) -> Iterator[NameHit]:
        for index in _find_indexes(self._names.key, key):
            yield from self._iter_hits(index)
        for index in _find_indexes(self._names.bare_key, key):
            for hit in self._iter_hits(index):
                if hit.evidence.weight:
                    yield hit._replace(evidence=Evidence.PARTIAL_NAME)

    def _iter_hits(self, name_index: int) -> Iterator[NameHit]:
        """Yield a hit for each source and molecule with one element of `_names`."""
        cell = self._names.cell[name_index].as_py()
        for hit in self._iter_cell_hits(cell, self._names.text[name_index].as_py()):
            if hit.evidence is Evidence.USER_NAME or cell not in self._synonym_keys_by_cell:
                yield hit
            elif self._is_contradicted(cell, hit.skeleton):
                yield hit._replace(evidence=Evidence.CONTRADICTED_SYNONYM)
            else:
                yield hit._replace(evidence=Evidence.LISTED_SYNONYM)

    def _iter_cell_hits(self, cell: int, name: str) -> Iterator[NameHit]:
        start, stop = self._statements["cell"].searchsorted([cell, cell + 1])
        for _, smiles, inchikey, source, is_copy, is_own in zip(
            *(column[start:stop] for column in self._statements.values()), strict=True
        ):
            public_evidence = Evidence.COPIED_NAME if is_copy else Evidence.SOURCE_NAME
            evidence = Evidence.USER_NAME if is_own else public_evidence
            yield NameHit(smiles, inchikey[MOLECULE_SLICE], name, source, evidence)

    def _is_contradicted(self, cell: int, skeleton: str) -> bool:
        """Check whether a cell's synonyms conflict, or other evidence assigns one to another skeleton."""
        if _has_conflicting_locants(self._synonym_keys_by_cell[cell]):
            return True
        for key in self._synonym_keys_by_cell[cell]:
            hits = load_packaged_dictionary().find_hits(key)
            for index in _find_indexes(self._names.key, key):
                if (other_cell := self._names.cell[index].as_py()) not in self._synonym_keys_by_cell:
                    hits += self._iter_cell_hits(other_cell, key)
            winners = select_winning_hits(hits, lambda hit: hit.skeleton)
            if winners and all(hit.skeleton != skeleton for hit in winners):
                return True
        return False

    def _iter_cas_hits(self, identifier: str) -> Iterator[NameHit]:
        rows = self.rows[self.rows["cas"].str.contains(identifier, regex=False)]
        is_match = [identifier in find_cas_numbers(cell) for cell in rows["cas"]]
        return self._iter_row_hits(rows.loc[is_match], identifier)

    def _iter_raw_file_hits(self, identifier: str) -> Iterator[NameHit]:
        key = source_identifiers.normalize_identifier(identifier)
        for filename, row_number in self._raw_rows_by_identifier.get(key, ()):
            rows = self.rows[self.rows["row"] == row_number]
            yield from self._iter_row_hits(rows[(rows["file"] == filename) & ~rows["is_own"]], identifier)

    def _iter_row_hits(self, rows: pd.DataFrame, identifier: str) -> Iterator[NameHit]:
        for ion_id, source, is_own in rows[["id", "source", "is_own"]].to_numpy(object):
            if ion_id in self.ions.index:
                smiles, inchikey = self.ions.loc[ion_id, ["smiles", "inchikey"]]
                evidence = Evidence.USER_NAME if is_own else Evidence.SOURCE_NAME
                yield NameHit(smiles, inchikey[MOLECULE_SLICE], identifier, source, evidence)

    @cached_property
    def _raw_rows_by_identifier(self) -> dict[str, list[tuple[str, int]]]:
        return source_identifiers.load_identifier_rows(set(self.rows["file"].unique()))

    @cached_property
    def _smiles_by_molecule(self) -> dict[str, str]:
        molecules = self.ions["inchikey"].str[MOLECULE_SLICE]
        return dict(zip(molecules.tolist(), self.ions["smiles"].tolist(), strict=True))

    @cached_property
    def _named_rows(self) -> tuple[pd.DataFrame, pd.Index]:
        """The named rows with their molecule and the index of their `cell`, and the distinct cells."""
        rows = self.rows.loc[self.rows["name"] != "", ["id", "name", "source", "reason", "is_own"]]
        rows = rows.join(self.ions[["smiles", "inchikey"]], on="id", how="inner")
        codes, cells = pd.factorize(rows["name"])
        return rows.assign(cell=codes, is_copy=rows["reason"] == "republished"), cells

    @cached_property
    def _statements(self) -> dict[str, np.ndarray]:
        """The columns of the distinct named rows, sorted by cell."""
        rows = (
            self._named_rows[0].drop_duplicates(["cell", "inchikey", "source", "is_copy"]).sort_values("cell")
        )
        return {
            name: rows[name].to_numpy()
            for name in ("cell", "smiles", "inchikey", "source", "is_copy", "is_own")
        }

    @cached_property
    def _names(self) -> _Names:
        cells = pa.array(self._named_rows[1].tolist(), pa.string())
        lists = pc.split_pattern(pc.replace_substring_regex(cells, _SYNONYM_COMMA_PATTERN, r"\1|\2"), "|")
        list_indexes = pc.indices_nonzero(pc.greater(pc.list_value_length(lists), 1)).cast(pa.int64())
        texts = pa.concat_arrays([lists.flatten(), cells.take(list_indexes)])
        cell_indexes = pa.concat_arrays([pc.list_parent_indices(lists), list_indexes])
        bare_texts = remove_stereo_prefixes(texts)
        bare_keys = compute_name_keys(pc.if_else(pc.equal(bare_texts, texts), "", bare_texts))
        return _Names(texts, compute_name_keys(texts), bare_keys, cell_indexes)

    @cached_property
    def _synonym_keys_by_cell(self) -> dict[int, set[str]]:
        """The keys of each cell that lists several different names, including the key of the whole cell."""
        cells = self._names.cell.to_numpy()
        is_listed = np.bincount(cells)[cells] > 1
        keys_by_cell = defaultdict(set)
        for cell, key in zip(
            cells[is_listed].tolist(), self._names.key.filter(is_listed).to_pylist(), strict=True
        ):
            keys_by_cell[cell].add(key)
        return {cell: keys for cell, keys in keys_by_cell.items() if len(keys) > 2}


def _create_empty_table(columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(columns=columns, dtype=str)


def _has_conflicting_locants(keys: set[str]) -> bool:
    """Check whether two keys differ only in their digits, as those of a 3-O- and a 7-O-glucoside do."""
    return len({re.sub("[0-9]", "0", key) for key in keys}) < len(keys)


def _find_indexes(keys: pa.Array, key: str) -> list[int]:
    return pc.indices_nonzero(pc.equal(keys, key)).to_pylist()
