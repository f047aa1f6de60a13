"""Study, group and replicate covariates of training records. A user's table may lack all their columns."""

import numpy as np
import pandas as pd

MIN_STUDY_RECORDS = 20
# Prior standard deviations of a study's effects, in `RESIDUAL_UNIT`: an offset of 1.2% of CCS, and a slope of
# 0.6% for each standard deviation in size.
STUDY_OFFSET_STD, STUDY_SLOPE_STD = 0.4, 0.2


def encode_groups(records: pd.DataFrame) -> np.ndarray:
    """Return an integer code for each record's leakage group, or else for its SMILES."""
    return pd.factorize(records.get("group", records["smiles"]))[0]


def get_study_names(records: pd.DataFrame) -> pd.Series:
    """Return each record's studies, joined by ";", omitting collections that only repeat a study's value."""
    origins = records.reindex(columns=["studies", "sources"], fill_value="").fillna("")
    return pd.Series(
        list(map(_remove_collections, origins["studies"], origins["sources"])), records.index, str
    )


def _remove_collections(studies: str, sources: str) -> str:
    primary_studies = [name for name in studies.split(";") if name not in sources.split(";")]
    return ";".join(primary_studies) or studies or sources


def encode_studies(records: pd.DataFrame) -> np.ndarray:
    """Return an integer code for each record's first study."""
    return pd.factorize(get_study_names(records).str.split(";").str[0])[0]


def compute_study_fractions(records: pd.DataFrame) -> np.ndarray:
    """Return each study's fraction of each record's value, for studies with `MIN_STUDY_RECORDS` or more."""
    indicators = get_study_names(records).str.get_dummies(";")
    indicators = indicators.loc[:, indicators.sum() >= MIN_STUDY_RECORDS].to_numpy(np.float32)
    return indicators / np.maximum(indicators.sum(1, keepdims=True), 1)


def build_study_terms(study_fractions: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Return the design matrix of each study's offset and slope in `size`, for standard normal effects."""
    slopes = study_fractions * (size[:, None] - size @ study_fractions / study_fractions.sum(0))
    return np.hstack([STUDY_OFFSET_STD * study_fractions, STUDY_SLOPE_STD * slopes], dtype=np.float32)


def compute_replicate_features(records: pd.DataFrame) -> np.ndarray:
    """Return the log count and the relative spread of each record's replicate values."""
    replicates = records.reindex(columns=["n_values", "spread"]).fillna({"n_values": 1, "spread": 0})
    return np.column_stack([np.log(replicates["n_values"]), 50 * replicates["spread"] / records["ccs"]])
