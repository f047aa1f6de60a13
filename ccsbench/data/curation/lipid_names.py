"""Infer and check lipid structures from their shorthand names."""

from functools import lru_cache

from ccsbench.chem.ions import matches_mz
from ccsbench.chem.lipids.matching import extract_chains
from ccsbench.chem.lipids.parser import build_lipid_smiles, has_known_lipid_class, is_sum_composition
from ccsbench.chem.structures import Structure, standardize_structure
from ccsbench.data.curation.curation_row import CurationRow
from ccsbench.errors import CCSBenchError
from ccsbench.utils.parallel import map_parallel

_UNUSABLE_STRUCTURE_REASONS = ("needs_structure", "invalid_structure", "charge_mismatch", "mz_mismatch")


def infer_structures_from_names(rows: list[CurationRow], workers: int | None) -> None:
    """Restore the rows rejected for their structure, if the one built from their name matches their m/z."""
    rejected = [
        row
        for row in rows
        if row.reason in _UNUSABLE_STRUCTURE_REASONS and has_known_lipid_class(row.raw.name)
    ]
    names = sorted({row.raw.name for row in rejected})
    structure_by_name = dict(
        zip(
            names,
            map_parallel(_build_lipid_structure, names, "Building lipid structures", workers),
            strict=True,
        )
    )
    for row in rejected:
        structure = structure_by_name[row.raw.name]
        if structure and matches_mz(structure, row.adduct, row.raw.mz):
            row.structure, row.is_structure_from_name = structure, True
            row.status = row.reason = ""
            row.add_note("drawn from its name")


def build_missing_lipid_structures(rows: list[CurationRow]) -> None:
    """Give each of `rows` with a lipid name the structure built from it. Its m/z is checked later."""
    lipid_names = {row.raw.name for row in rows if has_known_lipid_class(row.raw.name)}
    structure_by_name = {name: _build_lipid_structure(name) for name in lipid_names}
    for row in rows:
        if structure := structure_by_name.get(row.raw.name):
            row.structure, row.is_structure_from_name = structure, True
            row.add_note("structure built from its name")


def _build_lipid_structure(name: str) -> Structure | None:
    try:
        return standardize_structure(build_lipid_smiles(name))
    except CCSBenchError:
        return None


def is_structure_inferred(smiles: str, names: list[str]) -> bool:
    """Return whether `names` are only sum compositions, or specify other chains than `smiles` has."""
    specific_names = [name for name in names if not is_sum_composition(name)]
    named_chains = [chains for name in specific_names if (chains := _extract_chains_from_name(name))]
    return extract_chains(smiles) not in named_chains if named_chains else not specific_names


@lru_cache(maxsize=4096)
def _extract_chains_from_name(name: str) -> list[str]:
    try:
        return extract_chains(build_lipid_smiles(name)) if has_known_lipid_class(name) else []
    except CCSBenchError:
        return []
