"""The training and test tables that the authors of GraphCCS, SigmaCCS and SigmaCCS2 published."""

import logging

import pandas as pd

from ccsbench.chem.adducts import MAIN_ADDUCTS
from ccsbench.chem.structures import Structure, try_standardize_structure
from ccsbench.data.sources.catalogue import fetch_raw_files
from ccsbench.utils.parallel import map_parallel

logger = logging.getLogger(__name__)

REFERENCE_FILES = {
    "sigmaccs": ("sigmaccs_train.csv", "sigmaccs_test_predictions.csv"),
    "sigmaccs2": ("paccs_curated.csv", "sigmaccs2_external1_predictions.csv"),
    "graphccs": ("graphccs_training.csv", "graphccs_external1.csv"),
}
_SOURCES = {
    "sigmaccs": ["sigmaccs", "sigmaccs_predictions"],
    "sigmaccs2": ["metlin", "ts1_predictions"],
    "graphccs": ["graphccs", "ts1"],
}
_COLUMN_NAMES = {
    "SMILES": "smiles", "Adduct": "adduct", "True CCS": "ccs", "Ture CCS": "ccs", "Label": "ccs",
    "Predicted CCS": "published", "ccs_graphccs": "published", "SigmaCCS2": "published",
}  # fmt: skip


def load_reference_folds(model: str, limit: int | None = None) -> dict[str, pd.DataFrame]:
    """Return the folds of `model`'s published tables, with 10% of the training table for validation."""
    records = _read_reference_table(model, REFERENCE_FILES[model][0], limit)
    validation = records.sample(frac=0.1, random_state=0)
    return {
        "train": records.drop(validation.index),
        "validation": validation,
        "test": load_reference_test_set(model, limit),
    }


def load_reference_test_set(model: str, limit: int | None = None) -> pd.DataFrame:
    """Return the main adducts of `model`'s test table, with its authors' predictions as `published`."""
    records = _read_reference_table(model, REFERENCE_FILES[model][1], limit)
    return records[records["adduct"].isin(MAIN_ADDUCTS)]


def _read_reference_table(model: str, filename: str, limit: int | None) -> pd.DataFrame:
    """Return the table with standardised structures, and no other curation."""
    records = pd.read_csv(fetch_raw_files(_SOURCES[model]) / filename, nrows=limit).rename(
        columns=_COLUMN_NAMES
    )
    unique_smiles = list(records["smiles"].unique())
    results = zip(
        unique_smiles, map_parallel(try_standardize_structure, unique_smiles, filename), strict=True
    )
    records["smiles"] = records["smiles"].map(
        {smiles: result.smiles for smiles, result in results if isinstance(result, Structure)}
    )
    invalid_count = records["smiles"].isna().sum()
    logger.info(f"{filename}: {len(records):,} rows, of which {invalid_count} have no standard structure.")
    return records.assign(id="row" + (records.index + 2).astype(str)).dropna(subset="smiles")
