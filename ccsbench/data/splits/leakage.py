"""Measure the overlap between a held-out fold and its training fold."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ccsbench.chem.identifiers import MOLECULE_SLICE
from ccsbench.chem.properties import MoleculeProperties
from ccsbench.chem.similarity import compute_max_tanimoto

SIMILARITY_BINS = np.linspace(0, 1, 21)
MAX_PAIRS = 250_000_000  # above this, similarity is computed on a sample, so that builds stay linear


def add_novelty_columns(
    folds: Sequence[pd.DataFrame], train: pd.DataFrame, properties_by_smiles: Mapping[str, MoleculeProperties]
) -> list[pd.DataFrame]:
    """Return `folds` with `similarity`, the highest count-Tanimoto to training, and `stereo_clean`."""
    train_smiles = set(train["smiles"])
    # Ids are hashes and folds are sorted by them, so the first molecules are an unbiased sample.
    new_by_fold = (
        [smiles for smiles in fold["smiles"].unique() if smiles not in train_smiles] for fold in folds
    )
    query_smiles = [
        smiles for molecules in new_by_fold for smiles in molecules[: MAX_PAIRS // len(train_smiles)]
    ]
    max_similarity = compute_max_tanimoto(
        [properties_by_smiles[smiles].fingerprint for smiles in query_smiles],
        [properties_by_smiles[smiles].fingerprint for smiles in sorted(train_smiles)],
    )
    similarity = dict.fromkeys(train_smiles, 1.0) | dict(
        zip(query_smiles, max_similarity.round(4), strict=True)
    )
    return [
        fold.assign(
            similarity=fold["smiles"].map(similarity).astype(float),
            stereo_clean=~_has_stereoisomer(fold, train, ["skeleton"]),
        )
        for fold in folds
    ]


def build_leakage_report(
    folds: Mapping[str, pd.DataFrame],
    train: pd.DataFrame,
    properties_by_smiles: Mapping[str, MoleculeProperties],
) -> dict[str, dict[str, Any]]:
    """Return, for each fold, the fraction of records with each type of overlap, and similarity statistics.

    `folds` come from `add_novelty_columns`.
    """
    train_keys = compute_overlap_keys(train, properties_by_smiles)
    return {
        name: _summarize_leakage(fold, train, compute_overlap_keys(fold, properties_by_smiles), train_keys)
        for name, fold in folds.items()
    }


def _summarize_leakage(
    fold: pd.DataFrame, train: pd.DataFrame, fold_keys: dict[str, pd.Series], train_keys: dict[str, pd.Series]
) -> dict[str, Any]:
    shared = {
        overlap_type: fold_keys[overlap_type].isin(train_keys[overlap_type]) & (fold_keys[overlap_type] != "")
        for overlap_type in fold_keys
    }
    shared["stereoisomer_same_adduct"] = _has_stereoisomer(fold, train, ["skeleton", "adduct"])
    similarity = fold["similarity"].dropna()
    quantiles = similarity.quantile([0, 0.05, 0.25, 0.5, 0.75, 0.95, 1]).round(4)
    return {
        "records": len(fold),
        "shared": {overlap_type: round(float(mask.mean()), 4) for overlap_type, mask in shared.items()},
        "similarity": {
            "records": len(similarity),
            **dict(zip(("min", "p5", "p25", "median", "p75", "p95", "max"), quantiles, strict=True)),
            "histogram": np.histogram(similarity, SIMILARITY_BINS)[0].tolist(),
        },
    }


def compute_overlap_keys(
    rows: pd.DataFrame, properties_by_smiles: Mapping[str, MoleculeProperties]
) -> dict[str, pd.Series]:
    """Return, for each type of overlap, the key that overlapping records share."""
    return {
        "ion": rows["id"],
        "molecule": rows["inchikey"].str[MOLECULE_SLICE],
        "skeleton": rows["skeleton"],
        "group": rows["group"],
        "tautomer": pd.Series(
            [properties_by_smiles[smiles].tautomer for smiles in rows["smiles"]], rows.index, object
        ),
        "scaffold": rows["scaffold"],
        "formula": rows["formula"],
    }


def _has_stereoisomer(fold: pd.DataFrame, train: pd.DataFrame, key_columns: list[str]) -> pd.Series:
    """Return whether `train` has another molecule with the same `key_columns` as each row of `fold`."""
    related = train[train["skeleton"].isin(fold["skeleton"])]
    fold_keys, train_keys = (
        rows[key_columns].assign(molecule=rows["inchikey"].str[MOLECULE_SLICE]) for rows in (fold, related)
    )
    pairs = fold_keys.reset_index(names="row").merge(train_keys.drop_duplicates(), on=key_columns)
    return pd.Series(
        fold.index.isin(pairs.loc[pairs["molecule_x"] != pairs["molecule_y"], "row"]), fold.index
    )
