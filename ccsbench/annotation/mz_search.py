"""Match features to candidate ions by m/z, so that only the matching ions need a prediction."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ccsbench.chem.adducts import Adduct, parse_adduct
from ccsbench.errors import InputError, InvalidArgumentError

MAX_MATCHES = 3_000_000
DEFAULT_PPM, DEFAULT_MINIMUM = 10, 0.002
CANDIDATE_KEY = ["feature_row", "inchikey", "formula", "adduct", "name"]  # identifies a row of the result


@dataclass(frozen=True)
class MzTolerance:
    """A relative m/z tolerance with an absolute minimum."""

    ppm: float
    minimum: float  # in m/z units; it dominates for light ions

    def __post_init__(self) -> None:
        if not 0 <= self.ppm <= 1000:
            raise InvalidArgumentError.from_value("ppm", self.ppm, "a number from 0 to 1,000")
        if not 0 <= self.minimum <= 1:
            raise InvalidArgumentError.from_value("mz_tolerance", self.minimum, "a number from 0 to 1")
        if self.ppm == self.minimum == 0:
            raise InvalidArgumentError("With `ppm=0` and `mz_tolerance=0`, the m/z tolerance is zero.")

    @classmethod
    def from_options(cls, ppm: float | None, mz_tolerance: float | None) -> "MzTolerance":
        """Create the tolerance that the user gave. The defaults apply only if both options are None."""
        if ppm is None and mz_tolerance is None:
            return cls(DEFAULT_PPM, DEFAULT_MINIMUM)
        return cls(ppm or 0, mz_tolerance or 0)

    def compute_window(self, mz: np.ndarray) -> np.ndarray:
        """Return the half-width of the window around each `mz`, in m/z units."""
        return np.maximum(self.ppm * 1e-6 * mz, self.minimum)


def match_mz(
    features: pd.DataFrame, candidates: Iterable[pd.DataFrame], tolerance: MzTolerance
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return one row per matching pair of a feature and a candidate ion, and the unreadable candidates."""
    queries = features[["feature_mz", "search_adducts"]].explode("search_adducts").dropna()
    queries = queries.sort_values("feature_mz")
    feature_mz_by_adduct = {name: group["feature_mz"] for name, group in queries.groupby("search_adducts")}
    match_chunks, unreadable_chunks = [], []
    match_count = readable_count = 0
    for chunk in candidates:
        unreadable_chunks.append(chunk[chunk["problem"] != ""])
        readable = chunk[chunk["problem"] == ""]
        readable_count += len(readable)
        # An empty frame defines the columns in case nothing matches.
        match_chunks.append(readable.iloc[:0].assign(feature_row=0, adduct="", mz=0.0))
        for adduct, feature_mz in feature_mz_by_adduct.items():
            ions = _build_ions(readable, parse_adduct(adduct))
            mz = ions["mz"].to_numpy()
            window = tolerance.compute_window(mz)
            starts = feature_mz.searchsorted(mz - window)
            counts = feature_mz.searchsorted(mz + window, "right") - starts
            match_count += counts.sum()
            if match_count > MAX_MATCHES:
                raise InvalidArgumentError(
                    f"Over {MAX_MATCHES:,} pairs match by m/z with `ppm={tolerance.ppm:g}`; "
                    "lower it, or split the feature table."
                )
            ion_indices = np.repeat(np.arange(len(mz)), counts)
            feature_indices = np.arange(len(ion_indices)) - (counts.cumsum() - counts - starts)[ion_indices]
            match_chunks.append(ions.iloc[ion_indices].assign(feature_row=feature_mz.index[feature_indices]))
    unreadable = pd.concat(unreadable_chunks)
    if not readable_count and len(unreadable):
        first = unreadable.iloc[0]
        raise InputError(f"No candidate can be used. In row {first['candidate_row']}, {first['problem']}.")
    return _deduplicate_matches(pd.concat(match_chunks, ignore_index=True)), unreadable


def _deduplicate_matches(matches: pd.DataFrame) -> pd.DataFrame:
    """Keep one of a compound's rows for each listed peak of the matched adduct, or else for each time."""
    is_listed = matches["listed_adduct"] == matches["adduct"]
    matches = matches.assign(listed_ccs=matches["listed_ccs"].where(is_listed))
    has_listed_ccs = matches.groupby(CANDIDATE_KEY)["listed_ccs"].transform("count") > 0
    first_times = matches.groupby(CANDIDATE_KEY)["rt"].transform("first")
    matches = matches.assign(rt=matches["rt"].fillna(first_times))[
        matches["listed_ccs"].notna() | ~has_listed_ccs
    ]
    return matches.drop_duplicates([*CANDIDATE_KEY, "listed_ccs", "rt"], ignore_index=True)


def _build_ions(candidates: pd.DataFrame, adduct: Adduct) -> pd.DataFrame:
    """Return the neutral candidates as `adduct`, plus the permanent ions that software labels as it.

    Peak-picking software labels a permanent cation as [M+H]+, for example.
    """
    neutral = candidates[candidates["charge"] == 0]
    ions = neutral.assign(adduct=adduct.name, mz=adduct.compute_mz(neutral["mass"]))
    if not adduct.can_label_permanent_ion:
        return ions
    charged, bare_ion = candidates[candidates["charge"] == adduct.charge], Adduct(1, (), adduct.charge)
    return pd.concat([ions, charged.assign(adduct=bare_ion.name, mz=bare_ion.compute_mz(charged["mass"]))])
