"""Build an evaluation set from the labels in the prediction files."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ccsbench.chem.adducts import normalize_adduct_name
from ccsbench.chem.identifiers import SKELETON_SLICE
from ccsbench.errors import CCSBenchError, PredictionError
from ccsbench.evaluation.evaluation_set import EvaluationSet
from ccsbench.evaluation.predictions.alignment import MAX_CCS
from ccsbench.evaluation.predictions.ion_id_resolver import IonIdResolver
from ccsbench.evaluation.predictions.readers import RunPredictions
from ccsbench.utils.parallel import map_parallel

PredictionsByModel = Mapping[str, list[RunPredictions]]


def build_evaluation_set_from_labels(models: PredictionsByModel) -> tuple[EvaluationSet, PredictionsByModel]:
    """Build an evaluation set of all labelled rows. Files share a row if they give one ion the same label.

    Returns:
        The evaluation set, and `models` with the ids of that set.
    """
    resolver = IonIdResolver()
    models = {name: [_assign_label_ids(run, resolver) for run in runs] for name, runs in models.items()}
    rows = pd.concat([run.rows for runs in models.values() for run in runs])
    rows = rows[rows["id"] != ""].drop_duplicates("id").sort_values("id", ignore_index=True)
    return EvaluationSet(_build_fold_records(rows, resolver)), models


def _assign_label_ids(run: RunPredictions, resolver: IonIdResolver) -> RunPredictions:
    """Return `run` with an id per row that combines its ion, its label and its occurrence number."""
    if "measured" not in run.rows or run.rows["measured"].isna().all():
        raise PredictionError(f"{run.origin} has no labels. Pass `split=NAME` instead of `own_labels=True`.")
    rows = resolver.resolve_ids(run.rows)
    has_label = rows["measured"].notna()
    invalid_labels = rows.loc[
        has_label & ~rows["measured"].between(0, MAX_CCS, inclusive="neither"), "measured"
    ]
    if len(invalid_labels):
        raise PredictionError(
            f"{run.origin}, row {invalid_labels.index[0]}: "
            f"the label {invalid_labels.iloc[0]} is not a valid CCS."
        )
    ions = rows["id"].where(rows["id"] != "", rows["structure"] + " " + rows["adduct"])
    keys = ions + " " + rows["measured"].to_numpy(np.float32).astype(str)  # GRACE writes float32 labels
    rows = rows.assign(
        id=(keys + " " + keys.groupby(keys).cumcount().astype(str)).where(has_label, "unlabelled"),
        ion=ions.str.strip(),
        location="row " + rows.index.astype(str),
    )
    return replace(run, rows=rows, is_positional=False)


def _build_fold_records(rows: pd.DataFrame, resolver: IonIdResolver) -> pd.DataFrame:
    """Return the labelled rows with the fold columns that can be derived. An invalid structure gives NaN."""
    rows = rows[rows["measured"].notna()].reset_index(drop=True)
    resolver.standardize_structures(rows["structure"].tolist())
    structures = {
        notation: structure
        for notation, structure in resolver.structures.items()
        if not isinstance(structure, CCSBenchError)
    }
    classifications = map_parallel(
        _compute_scaffold_and_class, [structure.smiles for structure in structures.values()], "Classes"
    )
    properties = pd.DataFrame(
        [
            (structure.smiles, structure.inchikey, structure.formula, structure.mass, *classification)
            for structure, classification in zip(structures.values(), classifications, strict=True)
        ],
        index=list(structures),
        columns=["smiles", "inchikey", "formula", "mass", "scaffold", "chemical_class"],
    )
    records = properties.reindex(rows["structure"]).reset_index(drop=True).astype({"inchikey": object})
    skeletons = records["inchikey"].map(lambda inchikey: inchikey[SKELETON_SLICE], na_action="ignore")
    return records.assign(
        id=rows["id"],
        location=rows["location"],
        smiles=records["smiles"].where(skeletons.notna(), rows["structure"]).astype(str),
        adduct=rows["adduct"].map(lambda text: normalize_adduct_name(text) or text),
        ccs=rows["measured"],
        split_group=skeletons.where(skeletons.notna(), rows["ion"].where(rows["ion"] != "", rows["id"])),
    )


def _compute_scaffold_and_class(smiles: str) -> tuple[str, str]:
    from rdkit import Chem

    from ccsbench.chem.properties import classify_molecule, compute_scaffold, remove_stereo_and_isotopes

    flat_mol = remove_stereo_and_isotopes(Chem.MolFromSmiles(smiles))
    return compute_scaffold(flat_mol), classify_molecule(flat_mol)
