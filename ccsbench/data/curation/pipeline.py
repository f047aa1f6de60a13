"""The steps of curation, in order."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

import pandas as pd

from ccsbench.chem.properties import MoleculeProperties, compute_molecule_properties
from ccsbench.chem.stereo import remove_stereo
from ccsbench.chem.structures import Structure, standardize_structure
from ccsbench.data.curation import deduplication, lipid_names, standardization, stereo_merge, validation
from ccsbench.data.curation.curation_row import CurationRow, filter_unrejected
from ccsbench.data.curation.records import build_record_table, select_common_tautomers
from ccsbench.data.sources.rows import RawRow
from ccsbench.utils.parallel import map_parallel


@dataclass
class Curator:
    """The curation pipeline of one edition, with a cache of the molecules that it has seen."""

    adducts: Collection[str] | None  # None covers every adduct
    as_in_paper: bool = False  # no consistency or plausibility checks, and one outlier at most
    workers: int | None = None
    infer_lipid_structures: bool = False  # from names, where the source's structure is missing or wrong
    resolve_structures: Callable[[list[CurationRow]], None] | None = None  # for rows without one
    structures_by_inchikey: dict[str, Structure] = field(default_factory=dict)
    structures_by_text: standardization.StructuresByText = field(default_factory=dict)
    properties_by_smiles: dict[str, MoleculeProperties] = field(default_factory=dict)

    def check_rows(self, raw_rows: Iterable[RawRow]) -> list[CurationRow]:
        """Run steps 1 to 4, and return all rows. One that is not rejected has a structure, adduct and id."""
        rows = [CurationRow(raw) for raw in raw_rows]
        for row in rows:
            standardization.parse_value_and_adduct(row, self.adducts)
        self._find_structures(rows)
        if not self.as_in_paper:
            for row in filter_unrejected(rows):
                validation.check_consistency(row)
            validation.reject_inherited_errors(rows)
        if self.infer_lipid_structures:
            lipid_names.infer_structures_from_names(rows, self.workers)
        for row in filter_unrejected(rows):
            standardization.assign_ion_id(row)
            standardization.require_covered_adduct(row, self.adducts)

        accepted = filter_unrejected(rows)
        select_common_tautomers(accepted, self.structures_by_inchikey.values())
        self.structures_by_inchikey |= {row.structure.inchikey: row.structure for row in accepted}
        self._compute_properties(row.structure.smiles for row in accepted)
        if not self.as_in_paper:
            for row in accepted:
                validation.check_plausibility(
                    row, self.properties_by_smiles[row.structure.smiles].surface_area
                )
        return rows

    def build_records(self, rows: list[CurationRow]) -> pd.DataFrame:
        """Run steps 5 and 6, and return one record for each ion whose values agree."""
        rows_by_id = defaultdict(list)
        for row in filter_unrejected(rows):
            rows_by_id[row.id].append(row)
        labels = {
            id_: deduplication.resolve_label(ion_rows, as_in_paper=self.as_in_paper)
            for id_, ion_rows in rows_by_id.items()
        }
        ions = {id_: filter_unrejected(ion_rows) for id_, ion_rows in rows_by_id.items() if labels[id_]}
        if not self.as_in_paper:
            merged = stereo_merge.merge_less_specific_ions(ions)
            extended_ions = {
                id_: ion_rows for id_, ion_rows in merged.items() if len(ion_rows) > len(ions[id_])
            }
            labels |= {
                id_: deduplication.resolve_label(ion_rows, as_in_paper=False)
                for id_, ion_rows in extended_ions.items()
            }
            ions = merged
        labelled_ions = (
            (filter_unrejected(ion_rows), label) for id_, ion_rows in ions.items() if (label := labels[id_])
        )
        return build_record_table(labelled_ions, self.properties_by_smiles)

    def build_measurements(self, rows: list[CurationRow]) -> pd.DataFrame:
        """Return one record for each unrejected row. For an external set, this replaces steps 5 and 6."""
        accepted = filter_unrejected(rows)
        for row in accepted:
            row.status, row.reason = "kept", "external_measurement"
        return build_record_table(
            (([row], deduplication.CCSLabel(row.raw.ccs, 1, 0.0)) for row in accepted),
            self.properties_by_smiles,
        )

    def register_molecules(self, smiles: Iterable[str]) -> None:
        """Register a base edition's molecules, so that new rows take the same tautomers."""
        unique_smiles = sorted(set(smiles))
        structures = map_parallel(standardize_structure, unique_smiles, "Reading the edition", self.workers)
        self.structures_by_inchikey |= {structure.inchikey: structure for structure in structures}
        self._compute_properties(unique_smiles)

    def _compute_properties(self, smiles: Iterable[str]) -> None:
        stereo_free = {text: remove_stereo(text) for text in set(smiles) - self.properties_by_smiles.keys()}
        unique_smiles = sorted(set(stereo_free.values()))  # stereoisomers share their properties
        properties = map_parallel(
            compute_molecule_properties, unique_smiles, "Describing molecules", self.workers
        )
        computed = dict(zip(unique_smiles, properties, strict=True))
        self.properties_by_smiles |= {text: computed[key] for text, key in stereo_free.items()}

    def _find_structures(self, rows: list[CurationRow]) -> None:
        standardization.standardize_rows(filter_unrejected(rows), self.structures_by_text, self.workers)
        unresolved = [row for row in filter_unrejected(rows) if not row.structure]
        if unresolved:
            parsed_structures = {row.structure for row in rows if row.structure}
            standardization.copy_structures_by_inchikey(
                unresolved, parsed_structures | set(self.structures_by_inchikey.values())
            )
            if self.resolve_structures:
                self.resolve_structures([row for row in unresolved if not row.structure])
        for row in filter_unrejected(unresolved):
            if not row.structure:
                row.reject("needs_structure")
