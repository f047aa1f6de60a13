"""Training of the pretrained weights that are packaged with `fast`."""

import logging
import time
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from rdkit import Chem

from ccsbench.chem.properties import compute_group_key, is_chain_lipid
from ccsbench.chem.structures import Structure, standardize_structure, try_standardize_structure
from ccsbench.data.edition.reader import Edition, EditionLike, open_edition
from ccsbench.models import create_model, is_model_directory, save_model
from ccsbench.utils.directories import write_directory_atomically
from ccsbench.utils.files import PathLike

from ..ensemble.settings import NEW_LAB_PRESET
from .model import FastModel

logger = logging.getLogger(__name__)

AUXILIARY_SOURCE = "metlin"
PRETRAINED_SETTINGS = NEW_LAB_PRESET | {
    "auxiliary_source": AUXILIARY_SOURCE,
    "analogues": 5,
    "student_epochs": 30,
}


def build_pretrained_weights(
    output_directory: PathLike,
    excluded_smiles: Iterable[str] = (),
    edition: EditionLike = "full",
    settings: Mapping[str, Any] = PRETRAINED_SETTINGS,
) -> None:
    """Train `fast` on `select_training_records`, and write it to `output_directory`."""
    edition = open_edition(edition)
    train = select_training_records(edition, excluded_smiles)
    if not settings.get("auxiliary_source"):  # METLIN's offset must never reach the predictions
        train = train[train["sources"] != AUXILIARY_SOURCE]
    model = create_model("fast", settings=settings)
    with write_directory_atomically(
        output_directory, "a trained model", is_model_directory, write_file_list=False
    ) as staging_directory:
        start_time = time.perf_counter()
        # Leave-one-study-out errors set the intervals, so no validation fold is needed.
        model.fit(train, train[:0], staging_directory)
        metadata = {
            **edition.identity,
            "split": None,
            "seconds": round(time.perf_counter() - start_time, 1),
            "records": len(train),
        }
        save_model(model, "fast", staging_directory, metadata)
    logger.info("Wrote %s, from %s records.", output_directory, f"{len(train):,}")


def select_training_records(edition: Edition, excluded_smiles: Iterable[str] = ()) -> pd.DataFrame:
    """Return the records that share no group or skeleton with the external sets or `excluded_smiles`."""
    records, provenance = edition.records(), edition.provenance()
    # Every row of the external files counts, including those that the edition's test folds omit.
    is_external = provenance["source"].isin(FastModel.pretrained_held_out_splits)
    results = map(try_standardize_structure, provenance.loc[is_external, "structure"].unique())
    held_out = [result for result in results if isinstance(result, Structure)]
    held_out += map(standardize_structure, excluded_smiles)
    groups = {
        compute_group_key(
            structure.skeleton, structure.formula, is_chain_lipid(Chem.MolFromSmiles(structure.smiles))
        )
        for structure in held_out
    }
    skeletons = {structure.skeleton for structure in held_out}
    return records[~records["group"].isin(groups) & ~records["skeleton"].isin(skeletons)]
