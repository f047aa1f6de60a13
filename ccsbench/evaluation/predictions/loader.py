"""Select the evaluation set for a request, and align each model's predictions with it.

The predictions for `cv` and `suite` come from several training splits, and are pooled here.
"""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ccsbench.data.edition.reader import EditionLike, list_built_editions, open_edition
from ccsbench.data.edition.schema import FOLDS
from ccsbench.data.suite import CV, CV_FOLDS, SUITE, SUITE_TASKS
from ccsbench.errors import InvalidArgumentError, PredictionError, format_truncated_list
from ccsbench.evaluation.evaluation_set import AlignedPredictions, EvaluationSet
from ccsbench.evaluation.predictions.alignment import align_predictions, merge_notes
from ccsbench.evaluation.predictions.file_labels import PredictionsByModel, build_evaluation_set_from_labels
from ccsbench.evaluation.predictions.ion_id_resolver import IonIdResolver
from ccsbench.evaluation.predictions.readers import (
    PredictionReader,
    PredictionSource,
    PredictionSources,
    RunPredictions,
    ensure_source_list,
    get_source_name,
    require_same_run_signature,
)
from ccsbench.models import CONFIG_FILENAME, is_model_directory
from ccsbench.training.run_directory import NATIVE_PREDICTION_FILENAMES
from ccsbench.utils.files import PathLike, read_json

logger = logging.getLogger(__name__)

ColumnSelection = str | Sequence[str] | None
RunsBySplit = dict[str, list[RunPredictions]]


def create_prediction_reader(
    split: str | None,
    column: ColumnSelection,
    fold: str,
    own_labels: bool = False,
    label_column: str | None = None,
) -> PredictionReader:
    """Validate the options of `ccsbench.evaluate` of the same names, and return their reader."""
    if (split is None) != own_labels:
        raise InvalidArgumentError(
            "Pass either `split=NAME`, to score against the benchmark's labels, or "
            "`own_labels=True`, to score against the file's."
        )
    if fold not in FOLDS:
        raise InvalidArgumentError.from_value("fold", fold, f"one of {', '.join(FOLDS)}")
    columns = [column] if isinstance(column, str) else column or ()
    return PredictionReader(columns, fold, own_labels, label_column)


def load_evaluation_set(
    split: str | None, fold: str, edition: EditionLike, data_dir: PathLike | None
) -> EvaluationSet | None:
    """Return the fold to score on, or None without `split`: the labels then come from the predictions."""
    return None if split is None else EvaluationSet.from_edition(open_edition(edition, data_dir), split, fold)


def load_predictions(
    sources: PredictionSources,
    evaluation_set: EvaluationSet | None,
    reader: PredictionReader,
    allow_partial: bool = False,
    outside_data: bool = False,
) -> AlignedPredictions:
    """Read one model's predictions, and return them aligned with `evaluation_set` or else their own labels.

    `allow_partial` does not apply to the suite, which is always scored on every row. The result has the
    rows of the outside-data track if `outside_data` is true, or if a run records outside data.
    """
    if evaluation_set is None or not evaluation_set.parts:
        runs = reader.read_runs(sources)
        aligned = align_runs(runs, evaluation_set, allow_partial)
    else:
        runs_by_split = read_pooled_predictions(sources, evaluation_set, reader)
        runs = [run for split_runs in runs_by_split.values() for run in split_runs]
        aligned = _align_pooled_runs(
            runs_by_split, evaluation_set, allow_partial and evaluation_set.split != SUITE
        )
    return aligned.select_suite_rows(outside_data or any(run.outside_data for run in runs))


def align_runs(
    runs: list[RunPredictions], evaluation_set: EvaluationSet | None, allow_partial: bool
) -> AlignedPredictions:
    """Return the runs of one model, aligned as by `align_models`."""
    (aligned,) = align_models({runs[0].origin: runs}, evaluation_set, allow_partial).values()
    return aligned


def align_models(
    models: PredictionsByModel, evaluation_set: EvaluationSet | None, allow_partial: bool
) -> dict[str, AlignedPredictions]:
    """Align each model with `evaluation_set` or, if that is None, with the files' labels, and log the notes.

    Returns:
        The aligned predictions by model name.
    """
    if evaluation_set is None:
        evaluation_set, models = build_evaluation_set_from_labels(models)
    resolver = IonIdResolver(evaluation_set.rows if evaluation_set.edition else None)
    aligned_models = {
        name: _align_with_controls(runs, evaluation_set, allow_partial, resolver)
        for name, runs in models.items()
    }
    for note in merge_notes({name: aligned.notes for name, aligned in aligned_models.items()}):
        logger.warning(note)
    return aligned_models


def _align_with_controls(
    runs: list[RunPredictions], evaluation_set: EvaluationSet, allow_partial: bool, resolver: IonIdResolver
) -> AlignedPredictions:
    """Align `runs` with the evaluation set and, under the same rules, with each control that they overlap."""
    aligned = align_predictions(runs, evaluation_set, allow_partial=allow_partial, resolver=resolver)
    for name in evaluation_set.controls if aligned.ignored_row_count else ():
        assert evaluation_set.edition is not None
        control_set = EvaluationSet.from_edition(evaluation_set.edition, name)
        if control_row_count := int(
            resolver.resolve_ids(runs[0].rows)["id"].isin(control_set.rows["id"]).sum()
        ):
            control = align_predictions(runs, control_set, allow_partial=allow_partial, resolver=resolver)
            control = AlignedPredictions(control_set, control.values, bounds=control.bounds)
            aligned = replace(
                aligned,
                ignored_row_count=aligned.ignored_row_count - control_row_count,
                controls=aligned.controls | {name: control},
            )
    return aligned


def read_pooled_predictions(
    sources: PredictionSources, pooled_set: EvaluationSet, reader: PredictionReader
) -> RunsBySplit:
    """Return the runs of one model for each training split of `pooled_set`.

    Each source is a directory or mapping with one item per training split, or one table for all of `cv`.
    """
    runs_by_split = {
        training_split: reader.read_runs(
            [
                _select_split_source(source, training_split, pooled_set.split)
                for source in ensure_source_list(sources)
            ]
        )
        for training_split in pooled_set.training_sets
    }
    require_same_run_signature([run for runs in runs_by_split.values() for run in runs], ("seed", "data"))
    return runs_by_split


def _align_pooled_runs(
    runs_by_split: RunsBySplit, pooled_set: EvaluationSet, allow_partial: bool
) -> AlignedPredictions:
    """Align the runs of each training split, and return their concatenation."""
    test_sets: dict[str, AlignedPredictions] = {}
    notes: list[str] = []
    for training_split, runs in runs_by_split.items():
        aligned = align_runs(runs, pooled_set.training_sets[training_split], allow_partial)
        test_sets |= aligned.split_by_test_set()
        notes += aligned.notes
    pooled = AlignedPredictions.from_test_sets(pooled_set, test_sets)
    seed_count = pooled.values.shape[1]
    if any(len(runs) > seed_count for runs in runs_by_split.values()):
        notes.append(
            f"Some training splits have only {seed_count} seeds, "
            f"so only the first {seed_count} of each are scored."
        )
        logger.warning(notes[-1])
    return replace(pooled, notes=tuple(dict.fromkeys(notes)))


def _select_split_source(
    source: PredictionSource, training_split: str, pooled_split: str | None
) -> PredictionSource:
    """Return the item of `source` that holds the predictions for `training_split`."""
    if isinstance(source, Mapping) and training_split in source:
        return source[training_split]
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        paths = [
            path
            for path in Path(source).glob(f"{training_split}*")
            if path.name.partition(".")[0] == training_split
        ]
        if len(paths) > 1:
            raise PredictionError(
                f"Several paths could hold the predictions for {training_split}: "
                f"{format_truncated_list(sorted(paths))}. Keep only one of them in the directory."
            )
        if paths:
            return paths[0]
    elif pooled_split == CV:
        return source
    raise PredictionError(
        f"{get_source_name(source)} has no predictions for {training_split}. "
        f"`split={pooled_split!r}` takes a directory like the one that `ccsbench export` writes for it, "
        "with a predictions.csv in each subdirectory."
    )


def infer_split_and_edition(
    sources: Sequence[PredictionSource], edition: EditionLike, data_dir: PathLike | None
) -> tuple[str | None, EditionLike]:
    """Infer the split and the edition from the run directories among `sources`.

    Returns:
        The split, or None unless the directories record exactly one; and `edition` if it is set, or else the
        recorded edition if it is built.
    """
    paths = [
        Path(source) for source in sources if isinstance(source, str | os.PathLike) and Path(source).exists()
    ]
    recorded = {pair for path in paths if (pair := _read_split_and_edition(path))}
    if len({split for split, _ in recorded}) != 1:
        return None, edition
    split, recorded_edition = min(recorded)
    return split, edition or (recorded_edition if recorded_edition in list_built_editions(data_dir) else None)


def _read_split_and_edition(path: Path) -> tuple[str, str] | None:
    is_prediction_file = path.name == NATIVE_PREDICTION_FILENAMES["test"]
    for directory in (path.parent,) if is_prediction_file else (path, *path.glob("seed_*")):
        if is_model_directory(directory):
            training = read_json(directory / CONFIG_FILENAME)["training"]
            if training.get("split"):
                return training["split"], training["edition"]
    if all((path / name).is_dir() for name in CV_FOLDS):
        has_all_tasks = all((path / name).is_dir() for name in SUITE_TASKS if name != CV)
        _, edition = _read_split_and_edition(path / CV_FOLDS[0]) or ("", "")
        return SUITE if has_all_tasks else CV, edition
    return None
