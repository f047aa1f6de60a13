"""Train a model on the suite, and rank it among the leaderboard's entries: `ccsbench.benchmark`."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ccsbench.data.edition.reader import EditionLike, open_edition
from ccsbench.data.suite import SUITE, list_training_splits
from ccsbench.evaluation.contamination import add_contamination_warnings, list_contamination_reasons
from ccsbench.evaluation.evaluation_set import EvaluationSet
from ccsbench.evaluation.predictions.loader import load_predictions
from ccsbench.evaluation.predictions.readers import PredictionReader
from ccsbench.evaluation.report.table_files import validate_table_path, write_table_file
from ccsbench.evaluation.results import SuiteEvaluation
from ccsbench.leaderboard.entries import LeaderboardStore, ScoredRun
from ccsbench.leaderboard.formatting import format_ranking_notes, format_suite_table
from ccsbench.leaderboard.metadata import EntryMetadata, EntryRun, validate_metadata
from ccsbench.leaderboard.ranking import compute_rankings_with_held, load_rankable_runs
from ccsbench.leaderboard.validation import RANKED_EDITIONS, EntryValidator
from ccsbench.training.callable_model import run_callable_model, validate_model_options
from ccsbench.training.runner import run_trainings
from ccsbench.training.train import TrainingSet, create_training_runs, load_folds, normalize_seeds
from ccsbench.utils.directories import lock_directory, require_directory_path
from ccsbench.utils.files import PathLike
from ccsbench.workflows.outside_data import add_outside_records


@dataclass(frozen=True, repr=False, kw_only=True)
class BenchmarkResult(SuiteEvaluation):
    """A suite evaluation with the predictions behind it and its leaderboard ranking."""

    entry: EntryMetadata
    store: LeaderboardStore
    predictions: Mapping[str, Any]  # by training split, as `submit` and `compare` accept them

    @cached_property
    def standings(self) -> pd.DataFrame:
        """The ranking of this model and of the entries on its track. A contaminated run has no rank."""
        edition, other_runs = self.evaluation_set.edition, []
        assert edition is not None
        if edition.official and edition.name in RANKED_EDITIONS:
            validator = EntryValidator(self.store, edition.folder.parent, [edition])
            suite_runs = load_rankable_runs(validator, [edition.name], {SUITE})
            other_runs = [other for other in suite_runs if other.metadata.track == self.entry.track]
        entry = self.entry
        while entry.slug in {other.metadata.slug for other in other_runs}:
            entry = entry.model_copy(update={"name": f"{entry.name} (this run)"})
        run = EntryRun(edition="core", digest=edition.digest, split=SUITE, seeds=[0], sha256=edition.digest)
        scored_run = ScoredRun(entry, run, self.aligned_predictions)
        if list_contamination_reasons(self.aligned_predictions):
            return compute_rankings_with_held(other_runs, [scored_run]).assign(**edition.identity)
        return compute_rankings_with_held([scored_run, *other_runs], []).assign(**edition.identity)


def benchmark(
    model: str | Callable[..., Any],
    out: PathLike | None = None,
    *,
    seed: int | Sequence[int] = 0,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    outside_data: bool = False,
    name: str | None = None,
    table: PathLike | None = None,
    replace: bool = False,
    resume: bool = False,
    workers: int | None = None,
    board: PathLike | None = None,
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
) -> BenchmarkResult:
    """Train a model on the suite's nine training splits, and score it on the five tasks.

    Args:
        model: A registered model's name, or a function from `train`, `validation` and `test` DataFrames
            to a CCS for each row of `test`, which has no labels. It gets `seed` and `split` if it has those
            parameters. Each call runs in a new process, from the state that the function has now.
        out: A directory for the predictions of each training split, which `submit` accepts. With it, a
            registered model's interrupted run resumes.
        seed: One seed, or several.
        preset: A registered model's named group of settings, such as `small`.
        settings: A registered model's individual settings, which override the preset.
        outside_data: Add the records of the edition `full` to each training fold, except those that overlap
            its validation or test fold, and score on the outside-data track.
        name: The model's name in the ranking.
        table: A `.md` or `.tex` file to write, which ranks this model among the leaderboard's entries.
        replace: Overwrite a different model in `out`.
        resume: Keep the trainings that a function's interrupted run finished in `out`.
        workers: The number of concurrent trainings of a function. Default: one for each core if the first
            training uses one thread, no GPU and no files of its own, and otherwise one.
        board: The directory of entries. Default: `./leaderboard`, and the installed entries.
        edition: An edition's name or directory, or an `Edition`. Default: `core`.
        data_dir: The directory of editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.

    Returns:
        The suite evaluation, with `score`, `interval`, `tasks` and `standings`.

    Raises:
        CCSBenchError: An argument is not valid, the edition lacks the suite's splits, `out` holds a different
            model, or the function cannot be isolated or does not return one CCS for each test row.

    Example:
        >>> def predict_from_mass(train, validation, test):
        ...     return test["mass"] ** 0.5 * (train["ccs"] / train["mass"] ** 0.5).median()
        >>> 4 < ccsbench.benchmark(predict_from_mass).score < 8
        True
    """
    validate_model_options(model, preset, settings, workers)
    edition, seeds = open_edition(edition, data_dir), normalize_seeds(seed)
    name = name or _infer_model_name(model, preset, settings)
    entry = validate_metadata({"name": name}, "The benchmark")
    require_directory_path(out or "")
    validate_table_path(table)
    directory = Path(out) if out else None
    training_sets = {split: load_folds(split, edition) for split in list_training_splits(edition, SUITE)}
    if outside_data:
        training_sets = add_outside_records(training_sets, edition)
        entry = entry.model_copy(update=next(iter(training_sets.values())).declarations)
    predictions: Mapping[str, Any]
    if isinstance(model, str):
        predictions = _train_registered_model(
            model, training_sets, directory, seeds, preset, settings, replace
        )
    else:
        predictions = run_callable_model(
            model, training_sets, seeds, directory, replace=replace, resume=resume, workers=workers
        )
    aligned = load_predictions(predictions, EvaluationSet.from_edition(edition, SUITE), PredictionReader())
    result = BenchmarkResult(
        add_contamination_warnings(aligned),
        entry=entry,
        store=LeaderboardStore.from_directory(board),
        predictions=predictions,
    )
    if table is not None:
        notes = [*format_ranking_notes(result.standings), *result.aligned_predictions.notes]
        write_table_file(table, [format_suite_table(result.standings), *notes])
    return result


def _train_registered_model(
    model_name: str,
    training_sets: Mapping[str, TrainingSet],
    output_directory: Path | None,
    seeds: list[int],
    preset: str | None,
    settings: Mapping[str, Any] | None,
    replace: bool,
) -> dict[str, Path | pd.DataFrame]:
    """Return each training split's run directory or, without `output_directory`, its test predictions."""
    directories = {split: output_directory and output_directory / split for split in training_sets}
    runs = (
        run
        for split, directory in directories.items()
        for run in create_training_runs(model_name, *training_sets[split], directory, seeds, preset, settings)
    )
    with lock_directory(output_directory) if output_directory else nullcontext():
        results = iter(run_trainings(runs, replace))
    tables = {
        split: pd.concat([next(results).assign(seed=seed, **training_set.declarations) for seed in seeds])
        for split, training_set in training_sets.items()
    }
    return {split: directories[split] or predictions for split, predictions in tables.items()}


def _infer_model_name(model: object, preset: str | None, settings: Mapping[str, Any] | None) -> str:
    """Return a default name that distinguishes a preset or changed settings from the default model."""
    if not isinstance(model, str):
        function_name = re.sub(r"[\W_]+", " ", getattr(model, "__name__", ""), flags=re.ASCII)
        return function_name.strip()[:60] or "my model"
    qualifiers = [*([preset] if preset else []), *(["changed settings"] if settings else [])]
    return f"{model} ({', '.join(qualifiers)})" if qualifiers else model
