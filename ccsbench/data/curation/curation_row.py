"""The state of a row during curation, and the reasons for which it can be rejected."""

from dataclasses import dataclass

from ccsbench.chem.adducts import Adduct
from ccsbench.chem.structures import Structure
from ccsbench.data.sources.rows import RawRow

# In the order of the curation steps. The keys and the descriptions are stored in provenance.parquet.
REJECTION_REASONS = {
    "predicted_value": "the source says that it is predicted",
    "dimer": "METLIN flags it as a dimer, or it lies above METLIN's dimer line",
    "conflict_in_source": "AllCCS marks it as the mean of values that disagree",
    "kept_for_testing": "its value or its group belongs to an external test set",
    "other_gas": "it was not measured in nitrogen",
    "invalid_ccs": "its CCS is not a positive number",
    "invalid_adduct": "its adduct names no single ion, or contradicts its charge or polarity",
    "other_adduct": "the edition does not cover its adduct",
    "needs_structure": "it has no structure",
    "pubchem_not_found": "PubChem has no compound that fits it",
    "pubchem_ambiguous": "PubChem has several compounds that fit it",
    "pubchem_failed": "PubChem returned an error for its identifier",
    "invalid_structure": "its structure is unreadable, incomplete, a mixture or a metal complex",
    "charge_mismatch": "its structure cannot form its adduct",
    "mz_mismatch": "its structure does not give its m/z",
    "formula_mismatch": "its structure does not have its formula",
    "copies_rejected_row": "it republishes a row whose structure is wrong",
    "implausible_ccs": "its CCS is absurd for its size",
    "conflicting_values": "the values for its ion disagree",
    "outlier": "it disagrees with the majority for its ion",
    "superseded": "it is from a derived table, and disagrees with the primary sources",
    "ambiguous_stereoisomer": "it lacks stereochemistry, and nothing says which of several isomers it is",
    "disagrees_with_stereoisomer": "it lacks stereochemistry, and disagrees with the ion that has it",
    "disagrees_with_edition": "the edition has its ion, with another value",
    "seen_in_edition": "the edition has its skeleton with its adduct or, for the stricter sets, its group",
    "not_sampled": "it is not in the set's fixed sample, and was not checked",
}


@dataclass(slots=True)
class CurationRow:
    """A raw row with its standardized ion and its status: `kept`, `merged`, `rejected`, or empty so far."""

    raw: RawRow
    adduct: Adduct = None  # type: ignore[assignment]  # both are set on every row that is not rejected
    structure: Structure = None  # type: ignore[assignment]
    id: str = ""
    status: str = ""
    reason: str = ""
    detail: str = ""
    lacks_stereo: bool = False  # its structure has less stereochemistry than its record's
    is_structure_from_name: bool = False  # its structure was built from its lipid name

    def reject(self, reason: str, detail: str = "") -> None:
        """Reject the row for `reason`, a key of `REJECTION_REASONS`. `detail` replaces its description."""
        self.status, self.reason = "rejected", reason
        self.add_note(detail or REJECTION_REASONS[reason])

    def add_note(self, text: str) -> None:
        """Append `text` to the row's `detail`."""
        self.detail = "; ".join(filter(None, (self.detail, text)))


def filter_unrejected(rows: list[CurationRow]) -> list[CurationRow]:
    """Return the rows that have not been rejected."""
    return [row for row in rows if row.status != "rejected"]
