"""Resolve each row of a prediction file to an ion id, from any notation of its structure and adduct."""

from typing import TYPE_CHECKING

import pandas as pd

from ccsbench.chem.adducts import parse_adduct
from ccsbench.errors import CCSBenchError
from ccsbench.utils.parallel import map_parallel

if TYPE_CHECKING:
    from ccsbench.chem.structures import Structure, StructureError

_INCHIKEY_LENGTH = 27


class IonIdResolver:
    """A resolver of ion ids that caches standardised structures by notation, in `structures`.

    RDKit is imported only for a row that has neither an id nor the exact SMILES and adduct of a known record.
    """

    def __init__(self, known_records: pd.DataFrame | None = None) -> None:
        known_ions = [] if known_records is None else _zip_columns(known_records, "smiles", "adduct", "id")
        self._id_by_notation = {(smiles, adduct): ion_id for smiles, adduct, ion_id in known_ions}
        self._known_ids = set(self._id_by_notation.values())
        self.structures: dict[str, Structure | StructureError] = {}

    def resolve_ids(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return `rows` with `id` filled in, and with the `problem` of each row that cannot be resolved."""
        lacks_id = (rows["id"] == "").to_numpy()
        rows = rows.assign(problem="")
        if not lacks_id.any():
            return rows
        keys = _zip_columns(rows[lacks_id], "structure", "inchikey", "adduct")
        self.standardize_structures(
            [notation for notation, _, adduct in keys if (notation, adduct) not in self._id_by_notation]
        )
        results = {key: self._resolve_id(*key) for key in set(keys)}
        rows.loc[lacks_id, ["id", "problem"]] = [results[key] for key in keys]
        return rows

    def find_inconsistent_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the rows with one known ion's id and another's notation, as after sorting one column."""
        is_inconsistent = [
            ion_id in self._known_ids and self._id_by_notation.get((notation, adduct), ion_id) != ion_id
            for ion_id, notation, adduct in _zip_columns(rows, "id", "structure", "adduct")
        ]
        return rows[is_inconsistent]

    def standardize_structures(self, notations: list[str]) -> None:
        """Add each notation's standardised structure, or its error, to `structures`."""
        if uncached := [text for text in dict.fromkeys(notations) if text and text not in self.structures]:
            from ccsbench.chem.structures import try_standardize_structure

            structures = map_parallel(try_standardize_structure, uncached, "Structures")
            self.structures.update(zip(uncached, structures, strict=True))

    def _resolve_id(self, notation: str, inchikey: str, adduct_text: str) -> tuple[str, str]:
        """Return the ion id and the problem, one of which is empty."""
        if (notation, adduct_text) in self._id_by_notation:
            return self._id_by_notation[notation, adduct_text], ""
        from ccsbench.chem.ion_resolution import IonRequest, list_equivalent_ions
        from ccsbench.chem.ions import compute_ion_id

        try:
            adduct = parse_adduct(adduct_text)
        except CCSBenchError as error:
            return "", str(error)
        if not notation:
            if len(inchikey) != _INCHIKEY_LENGTH:
                return "", "no id and no structure"
            return compute_ion_id(inchikey.upper(), adduct.name), ""
        structure = self.structures[notation]
        if isinstance(structure, CCSBenchError):
            return "", str(structure)
        candidate_ids = [ion.id for ion in list_equivalent_ions(IonRequest(structure, adduct))]
        return next((ion_id for ion_id in candidate_ids if ion_id in self._known_ids), candidate_ids[0]), ""


def _zip_columns(rows: pd.DataFrame, *columns: str) -> list[tuple[str, ...]]:
    return list(zip(*(rows[column].tolist() for column in columns), strict=True))
