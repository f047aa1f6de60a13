"""Compare models with paired tests on the same rows: `ccsbench.compare`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ccsbench.data.edition.reader import EditionLike
from ccsbench.errors import InvalidArgumentError, PredictionError
from ccsbench.evaluation.evaluation_set import AlignedPredictions
from ccsbench.evaluation.predictions.loader import (
    ColumnSelection,
    align_models,
    create_prediction_reader,
    infer_split_and_edition,
    load_evaluation_set,
    load_predictions,
)
from ccsbench.evaluation.predictions.readers import (
    PredictionReader,
    PredictionSource,
    PredictionSources,
    RunPredictions,
    ensure_source_list,
    get_source_name,
)
from ccsbench.evaluation.report.table_files import validate_table_path, write_table_file
from ccsbench.evaluation.report.text import (
    COMPARISON_NOTE,
    TextTable,
    format_comparison_table,
    format_comparison_title,
)
from ccsbench.leaderboard.entries import Entry, LeaderboardStore
from ccsbench.stats.paired_tests import compute_paired_differences
from ccsbench.training.run_directory import PREDICTION_FILENAMES
from ccsbench.utils.files import PathLike

MIN_COVERAGE = 0.5
MAX_MODELS = 200


def compare(
    models: Mapping[str, PredictionSources] | PredictionSources,
    split: str | None = None,
    *,
    column: ColumnSelection = None,
    allow_partial: bool = False,
    own_labels: bool = False,
    label_column: str | None = None,
    fold: str = "test",
    outside_data: bool = False,
    table: PathLike | None = None,
    board: PathLike | None = None,
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
) -> pd.DataFrame:
    """Run a paired test of MPD for each pair of models, on the rows that both predict.

    Args:
        models: Files, run directories, DataFrames or entry names, each one model. Each prediction column of
            a table with several is also a model. A mapping names the models, and its values may be lists
            of seeds.
        split: The split to score on. Default: the one that the run directories record. External sets are
            compared separately.
        column: The columns to compare.
        allow_partial: Accept a model that predicts less than half of the rows.
        own_labels: Score on the labels in the file, instead of a split's.
        label_column: With `own_labels`, the column of measured CCS.
        fold: `test`, `validation` or `train`.
        outside_data: Compare on `suite` as the outside-data track does. That is also done if a run
            directory or entry declares outside data.
        table: A `.md` or `.tex` file to write the comparisons to.
        board: The directory of entries. Default: `./leaderboard`, and the installed entries.
        edition: An edition's name or directory, or an `Edition`. Default: `core`, or the only one built.
        data_dir: The directory of editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.

    Returns:
        A row for each pair of models and test set. `verdict` describes `first` relative to `second`.

    Raises:
        CCSBenchError: There are fewer than 2 or more than 200 models, predictions cannot be read or aligned,
            a model predicts too few rows, or no two models share a test set.

    Example:
        >>> test = ccsbench.load("random", "test", edition="sample")
        >>> models = {"near": test["ccs"].to_numpy() * 1.02, "far": test["ccs"].to_numpy() * 1.05}
        >>> ccsbench.compare(models, "random", edition="sample")["verdict"].tolist()
        ['better']
    """
    arguments: list[Any] = (
        list(models.values()) if isinstance(models, Mapping) else ensure_source_list(models)
    )
    all_sources = [source for argument in arguments for source in ensure_source_list(argument)]
    validate_table_path(table, all_sources)
    if split is None and not own_labels:
        split, edition = infer_split_and_edition(all_sources, edition, data_dir)
    reader = create_prediction_reader(split, column, fold, own_labels, label_column)
    if isinstance(models, Mapping):
        sources = {str(name): source for name, source in models.items()}
    else:
        sources = _assign_unique_names(arguments)
    entries = {
        name: entry
        for name, source in sources.items()
        if split and (entry := _find_entry(source, fold, board))
    }
    other_sources = {name: source for name, source in sources.items() if name not in entries}

    evaluation_set = load_evaluation_set(split, fold, edition, data_dir)
    if evaluation_set and evaluation_set.parts:
        aligned = {
            name: load_predictions(source, evaluation_set, reader, allow_partial=True)
            for name, source in other_sources.items()
        }
    else:
        if isinstance(models, Mapping):
            runs_by_model = {name: reader.read_runs(source) for name, source in other_sources.items()}
        else:
            runs_by_model = _read_models_by_column(other_sources, reader, is_only_source=len(sources) == 1)
        _validate_model_count(len(runs_by_model) + len(entries))
        aligned = align_models(runs_by_model, evaluation_set, allow_partial=True)
    _validate_model_count(len(aligned) + len(entries))
    if not allow_partial:
        _validate_coverage(aligned)

    test_sets_by_model = {name: predictions.split_for_ranking() for name, predictions in aligned.items()}
    if evaluation_set:
        test_sets_by_model |= {
            name: entry.load_split_predictions(evaluation_set) for name, entry in entries.items()
        }
    models_by_test_set: dict[str, dict[str, AlignedPredictions]] = {}
    for name in dict.fromkeys([*sources, *test_sets_by_model]):
        for test_set, predictions in test_sets_by_model.get(name, {}).items():
            models_by_test_set.setdefault(test_set, {})[name] = predictions
    tables = [
        _compare_on_test_set(members, outside_data)
        for members in models_by_test_set.values()
        if len(members) > 1
    ]
    if not tables:
        raise PredictionError("No two of these models predict the same test set.")
    if table is not None:
        blocks: list[TextTable | str] = []
        for pairs in tables:
            blocks += [f"{format_comparison_title(pairs)}:", format_comparison_table(pairs)]
        write_table_file(table, [*blocks, COMPARISON_NOTE])
    return pd.concat(tables, ignore_index=True)


def _validate_model_count(model_count: int) -> None:
    if not 2 <= model_count <= MAX_MODELS:
        raise InvalidArgumentError(
            f"A comparison takes 2 to {MAX_MODELS} models, not {model_count}. "
            "Pass several files or entries, or a table with a column for each model."
        )


def _validate_coverage(predictions_by_model: Mapping[str, AlignedPredictions]) -> None:
    for name, predictions in predictions_by_model.items():
        if (covered := predictions.covered).mean() < MIN_COVERAGE:
            raise PredictionError(
                f"{name} predicts only {covered.sum():,} of the {len(covered):,} rows of "
                f"{predictions.evaluation_set.title}. Pass `allow_partial=True` to compare on those rows."
            )


def _find_entry(source: PredictionSources, fold: str, board: PathLike | None) -> Entry | None:
    """Return the entry that `source` names, if any. A file or directory of that name takes precedence."""
    is_name = isinstance(source, str | Path) and not Path(source).exists() and len(Path(source).parts) == 1
    if not is_name or fold != "test":
        return None
    return LeaderboardStore.from_directory(board).load_entry(str(source))


def _compare_on_test_set(
    predictions_by_model: Mapping[str, AlignedPredictions], outside_data: bool
) -> pd.DataFrame:
    if outside_data or any(aligned.evaluation_set.outside_data for aligned in predictions_by_model.values()):
        predictions_by_model = {
            name: aligned.select_suite_rows(outside_data=True)
            for name, aligned in predictions_by_model.items()
        }
    evaluation_set = next(iter(predictions_by_model.values())).evaluation_set
    values_by_model = {name: predictions.values for name, predictions in predictions_by_model.items()}
    pairs = compute_paired_differences(evaluation_set.rows, values_by_model)
    return pairs.assign(**evaluation_set.identity)[[*evaluation_set.identity, *pairs.columns]]


def _read_models_by_column(
    sources: Mapping[str, Any], reader: PredictionReader, is_only_source: bool
) -> dict[str, list[RunPredictions]]:
    """Return the runs of each model, where every prediction column of a source is one model."""
    runs_by_model = {}
    for name, source in sources.items():
        runs_by_column = reader.read_models(source)
        for column, runs in runs_by_column.items():
            column_name = column if is_only_source else f"{name}:{column}"
            runs_by_model[name if len(runs_by_column) == 1 else column_name] = runs
    return runs_by_model


def _assign_unique_names(sources: Iterable[Any]) -> dict[str, Any]:
    sources_by_name: dict[str, Any] = {}
    for number, source in enumerate(sources, 1):
        name = _infer_model_name(source, number)
        sources_by_name[f"{name} ({number})" if name in sources_by_name else name] = source
    return sources_by_name


def _infer_model_name(source: PredictionSource, number: int) -> str:
    """Return the source's path, its run directory for a standard file name, or else `model N`."""
    if not isinstance(source, str | Path):
        return f"model {number}"
    path = Path(get_source_name(source))
    is_run_file = any(path.name in filenames for filenames in PREDICTION_FILENAMES.values())
    return str(path.parent if is_run_file and path.parent.name else path)
