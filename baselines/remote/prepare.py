"""Step 1, on the machine with RDKit and the editions: write all training inputs to one directory."""

import logging
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from ccsbench.data.edition.reader import Edition, open_edition
from ccsbench.data.suite import CV_FOLDS
from ccsbench.errors import CCSBenchError, InvalidArgumentError
from ccsbench.utils.directories import write_directory_atomically
from ccsbench.utils.files import PathLike

from ..grace.checkpoints import find_checkpoint
from ..grace.corpus import write_corpus
from ..transformer.corpus import load_corpus
from .job_spec import (
    GRACE_CORPUS_FILENAME,
    PRETRAINED_ENCODER_FILENAME,
    PUBLISHED_ENCODER_FILENAME,
    REFERENCE_EDITION,
    SMILES_CORPUS_FILENAME,
    PlanSettings,
    TrainingJob,
    TrainingPlan,
    has_plan,
)
from .prepared_dataset import prepare_dataset
from .reference_datasets import load_reference_folds

logger = logging.getLogger(__name__)

_SUITE_SPLITS_BY_PRIORITY = ("scaffold", *CV_FOLDS, "similarity", "adduct_sensitive", "external")
_PAPER_SPLITS = ("external", "random", "scaffold", "adduct_sensitive")
MODELS = ("grace", "graphccs", "transformer")  # in order of priority


def prepare_jobs(
    output_directory: PathLike,
    plan_settings: PlanSettings,
    checkpoint: str,
    data_dir: PathLike | None = None,
    models: Collection[str] = MODELS,
) -> TrainingPlan:
    """Write the plan, corpora and prepared datasets to `output_directory`, and return the plan.

    `checkpoint` is `published`, the path of a copy of that checkpoint, or `own` to pretrain an encoder.
    `published` falls back to `own` if the download fails.
    """
    if unknown := set(models) - set(MODELS):
        raise InvalidArgumentError.from_value("model", min(unknown), f"one of {', '.join(MODELS)}")
    editions = {name: open_edition(name, data_dir) for name in ("core", "paper")}
    with write_directory_atomically(output_directory, "a prepared GPU job", has_plan) as staging_directory:
        encoder_path = _find_published_encoder(checkpoint) if "grace" in models else None
        needs_pretraining = "grace" in models and not encoder_path
        if encoder_path:
            shutil.copyfile(encoder_path, staging_directory / PUBLISHED_ENCODER_FILENAME)
        if needs_pretraining:
            write_corpus(
                None,
                staging_directory / GRACE_CORPUS_FILENAME,
                limit=plan_settings.conformer_count,
                data_dir=data_dir,
            )
        if "transformer" in models:
            load_corpus("", plan_settings.structure_count).write(staging_directory / SMILES_CORPUS_FILENAME)

        plan = TrainingPlan(
            [job for job in _iter_jobs(editions, plan_settings, bool(encoder_path)) if job.model in models],
            {"objective": "descriptors"} | plan_settings.pretraining if needs_pretraining else None,
        )
        for job in plan.jobs:
            logger.info(f"Preparing {job.name}.")
            reference_splits = None
            if job.edition == REFERENCE_EDITION:
                folds = load_reference_folds(job.model, plan_settings.reference_row_limit)
                reference_splits = {job.splits[0]: folds}
            prepare_dataset(
                job.model,
                reference_splits or job.splits,
                staging_directory / f"{job.name}.npz",
                preset=job.preset,
                settings=job.settings,
                edition=editions.get(job.edition),
            )
        plan.write(staging_directory)
    return plan


def _find_published_encoder(checkpoint: str) -> Path | None:
    try:
        return None if checkpoint == "own" else find_checkpoint(checkpoint)
    except CCSBenchError:
        if checkpoint != "published":
            raise
    logger.warning("The Uni-Mol checkpoint could not be downloaded, so the plan pretrains GRACE's encoder.")
    return None


def _iter_jobs(
    editions: dict[str, Edition], plan_settings: PlanSettings, has_published_encoder: bool
) -> Iterator[TrainingJob]:
    def filter_splits(edition: str, splits: tuple[str, ...]) -> list[str]:
        return [split for split in splits if split in editions[edition].splits]

    suite_splits = filter_splits("core", _SUITE_SPLITS_BY_PRIORITY)
    splits_by_edition = {"core": suite_splits, "paper": filter_splits("paper", _PAPER_SPLITS)}
    if has_published_encoder:
        entry_name = plan_settings.format_entry_name("grace", "Uni-Mol checkpoint")
        preset, pretraining_description = None, "Uni-Mol's published checkpoint"
        settings = {"checkpoint": PUBLISHED_ENCODER_FILENAME}
    else:
        entry_name = plan_settings.format_entry_name("grace", "full size, own pretraining")
        preset = "unfrozen"
        pretraining_description = (
            f"Our own: descriptor regression for {plan_settings.pretraining['epochs']} epochs on "
            f"{plan_settings.conformer_count:,} ZINC and generated molecules, none of them in any fold"
        )
        settings = plan_settings.grace | {"checkpoint": PRETRAINED_ENCODER_FILENAME}
    for edition, splits in splits_by_edition.items():
        yield TrainingJob(entry_name, "grace", edition, splits, settings, preset, pretraining_description)

    entry_name = plan_settings.format_entry_name("graphccs", "published size")
    for edition, splits in splits_by_edition.items():
        yield TrainingJob(entry_name, "graphccs", edition, splits, plan_settings.graphccs)
    yield TrainingJob(entry_name, "graphccs", REFERENCE_EDITION, ["validated"], plan_settings.graphccs)

    corpus_settings = {
        "pretraining_file": SMILES_CORPUS_FILENAME,
        "pretraining_structures": plan_settings.structure_count,
    }
    pretraining_description = (
        f"Masked characters, on {plan_settings.structure_count:,} ZINC structures, none of them in any fold"
    )
    yield TrainingJob(
        plan_settings.format_entry_name("transformer", "published size"),
        "transformer",
        "core",
        suite_splits,
        plan_settings.transformer | corpus_settings,
        None,
        pretraining_description,
    )
