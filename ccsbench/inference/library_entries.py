"""Build a library's entries from predicted ions: one for each measured peak, or for the prediction."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ccsbench.chem.adducts import normalize_adduct_name
from ccsbench.chem.formulas import CHARGE_SUFFIX_PATTERN
from ccsbench.chem.identifiers import is_cas_number
from ccsbench.chem.ions import MZ_TOLERANCE
from ccsbench.chem.mobility import ccs_from_mobility
from ccsbench.data.edition.measurement_index import MeasurementIndex
from ccsbench.errors import format_truncated_list
from ccsbench.inference.ion_requests import get_adduct_charges
from ccsbench.inference.output_columns import PredictionChunk
from ccsbench.inference.reference_values import expand_reference_values
from ccsbench.io import column_aliases
from ccsbench.utils.frames import concatenate_notes

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LibraryEntryBuilder:
    """The choice of CCS values for a library."""

    measurement_index: MeasurementIndex | None
    use_listed_ccs: bool
    use_public_ccs: bool  # otherwise a public value is used only where there is no prediction
    has_single_adduct: bool  # the caller asked for one adduct, to which a CCS without an adduct then belongs

    def build_entries(self, chunk: PredictionChunk) -> pd.DataFrame:
        """Return the entries, each with its `ccs`, `rt`, `comment` and the `output_index` of its ion."""
        ions = chunk.ions.assign(row=chunk.ions.index, output_index=np.arange(len(chunk.ions)))
        ions = ions[ions["id"] != ""].assign(
            charge=lambda rows: get_adduct_charges(rows["adduct_used"]).astype(int)
        )
        entries = expand_reference_values(self._add_listed_values(ions, chunk), self.measurement_index)
        if not self.use_public_ccs:
            is_replaced = ~entries["is_own"] & entries["ccs_pred"].notna()
            entries["is_predicted"] |= is_replaced
            entries = entries[~(is_replaced & entries["ion_index"].duplicated())]
        entries = entries.assign(
            ccs=entries["ccs_pred"].where(entries["is_predicted"], entries["ccs_measured"])
        )
        entries = entries[entries["ccs"].notna()]
        name = (
            entries["name"]
            .mask(entries["name"] == "", entries["peak_name"])
            .str.replace(r"\s+", " ", regex=True)
        )
        entries = entries.assign(name=name.mask(name == "", entries["inchikey"]))
        entries["cas"] = entries["cas"].where(entries["cas"].map(is_cas_number).astype(bool), "")
        ion_entries = entries.groupby(["id", "name"])["ccs"]
        peak_numbers = ion_entries.rank(method="dense").astype(int).astype(str)
        return entries.assign(
            comment=_format_comments(entries),
            name_suffix=(" (peak " + peak_numbers + ")").where(ion_entries.transform("nunique") > 1, ""),
            formula=entries["formula"].str.replace(CHARGE_SUFFIX_PATTERN, "", regex=True),
        )

    def _add_listed_values(self, ions: pd.DataFrame, chunk: PredictionChunk) -> pd.DataFrame:
        """Return `ions` with the input's `cas`, `rt` and `listed_ccs`, repeated for each listed peak."""
        listed = chunk.table.build_measurements().rename_axis("row").reset_index()
        cas_numbers = chunk.table.get_cleaned_text_column(chunk.table.find_column(*column_aliases.CAS))
        ions = ions.assign(
            cas=cas_numbers.loc[ions["row"]].array,
            rt=ions["row"].map(listed.groupby("row")["rt"].first()).astype(float),
        )
        is_measured = (listed["exclusion"] == "") & ((listed["ccs"] > 0) | (listed["inverse_k0"] > 0))
        listed = listed.loc[
            is_measured & self.use_listed_ccs, ["row", "adduct", "mz", "ccs", "inverse_k0", "rt"]
        ]
        pairs = ions.merge(
            listed.add_prefix("listed_").rename_axis("listed_index").reset_index(),
            left_on="row",
            right_on="listed_row",
        )
        pairs = pairs[self._is_same_ion(pairs)]
        unused_rows = listed["row"].drop(pairs["listed_index"])
        if len(unused_rows := unused_rows[unused_rows.isin(ions["row"])].unique()):
            logger.warning(
                f"A CCS in row {format_truncated_list(unused_rows)} of {chunk.table.name} is not in the "
                "library, since its adduct is missing or was not predicted. Pass it as `adducts=ADDUCT`."
            )
        converted_ccs = ccs_from_mobility(pairs["listed_inverse_k0"], pairs["mz"], pairs["charge"]).round(2)
        values = pairs[["output_index", "listed_rt"]].assign(
            listed_ccs=pairs["listed_ccs"].fillna(converted_ccs)
        )
        ions = ions.merge(values, "left", "output_index")
        return ions.assign(rt=ions["listed_rt"].fillna(ions["rt"]))

    def _is_same_ion(self, pairs: pd.DataFrame) -> pd.Series:
        """Return whether each listed value belongs to the predicted ion that it is paired with."""
        listed_adducts, requested_adducts = (
            pairs[column].map(lambda spelling: normalize_adduct_name(spelling) or "")
            for column in ("listed_adduct", "adduct")
        )
        is_named = (listed_adducts == requested_adducts) | (listed_adducts == pairs["adduct_used"])
        is_only_ion = pairs["adduct_used"].str.startswith("[M]") | self.has_single_adduct
        is_implied = ((pairs["listed_mz"] - pairs["mz"]).abs() <= MZ_TOLERANCE) | (
            pairs["listed_mz"].isna() & is_only_ion
        )
        return is_named.where(pairs["listed_adduct"] != "", is_implied).astype(bool)


def _format_comments(entries: pd.DataFrame) -> pd.Series:
    """Return each entry's provenance. The readers recognise a prediction by its first word."""
    interval = entries["ccs_low"].astype(str) + " to " + entries["ccs_high"].astype(str)
    predicted = ("predicted; 95% interval " + interval).where(entries["ccs_low"].notna(), "predicted")
    origins = entries["measured_citations"].mask(entries["is_own"], entries["measured_sources"])
    comments = predicted.where(entries["is_predicted"], "measured; " + origins)
    statuses = entries["status"].replace("ok", "").where(entries["ccs_pred"].notna(), "")
    for message in (("CAS " + entries["cas"]).where(entries["cas"] != "", ""), statuses, entries["note"]):
        comments = concatenate_notes(comments, message)
    return comments
