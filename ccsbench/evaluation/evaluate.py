"""`ccsbench.evaluate`: score one model's predictions."""

import logging
from dataclasses import replace
from pathlib import Path

from ccsbench.data.edition.reader import EditionLike
from ccsbench.errors import CCSBenchError, InvalidArgumentError, PredictionError
from ccsbench.evaluation.contamination import add_contamination_warnings
from ccsbench.evaluation.evaluation_set import EvaluationSet
from ccsbench.evaluation.predictions.loader import (
    ColumnSelection,
    align_runs,
    create_prediction_reader,
    infer_split_and_edition,
    load_evaluation_set,
    load_predictions,
)
from ccsbench.evaluation.predictions.readers import (
    PredictionReader,
    PredictionSources,
    ensure_source_list,
    get_source_name,
)
from ccsbench.evaluation.report.table_files import validate_table_path, write_table_file
from ccsbench.evaluation.report.text import format_headline, format_score_tables, format_suite_summary
from ccsbench.evaluation.results import Evaluation, create_evaluation
from ccsbench.training.run_directory import find_run_files
from ccsbench.utils.files import PathLike
from ccsbench.utils.output_validation import validate_output_path

logger = logging.getLogger(__name__)

MIN_TRAINING_COVERAGE = 0.5


def evaluate(
    predictions: PredictionSources,
    split: str | None = None,
    *,
    column: ColumnSelection = None,
    allow_partial: bool = False,
    own_labels: bool = False,
    label_column: str | None = None,
    fold: str = "test",
    train_predictions: PredictionSources | None = None,
    outside_data: bool = False,
    report: PathLike | None = None,
    table: PathLike | None = None,
    figures: PathLike | None = None,
    figure_format: str = "svg",
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
) -> Evaluation:
    """Score one model's predictions.

    Args:
        predictions: A DataFrame, array, file or run directory; or a list with one of them per seed.
        split: The split to score on. Default: the one that a run directory records. `cv` and `suite` take a
            directory or mapping with one item per training split.
        column: The column of predictions, or a list with one column per seed.
        allow_partial: Score the predicted rows even if others have no prediction.
        own_labels: Score against the labels in the file, instead of those of a split.
        label_column: With `own_labels`, the column of measured CCS.
        fold: `test`, `validation` or `train`.
        train_predictions: Predictions for the training fold, which give the generalisation gap. Default:
            those in the run directory.
        outside_data: Score `suite` or `external` as the outside-data track does. A run directory that records
            outside data always is.
        report: The path of an HTML report to write.
        table: A `.md` or `.tex` file to write the scores to.
        figures: A directory to write the report's figures to, one file each.
        figure_format: `svg` or `pdf`.
        edition: The name or directory of an edition, or an `Edition`. Default: `core`, or the only one built.
        data_dir: The directory of editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.

    Returns:
        An `Evaluation`, with `metrics`, `intervals`, `slices` and more. For `suite`, it also has `tasks`.
        For `external` on `core`, `score` is that of the suite's task.

    Raises:
        InvalidArgumentError: If an argument is invalid, or if `split` and `own_labels` are both set or
            both unset.
        NotFoundError: If a file, the edition or the split does not exist.
        OutputError: If an output has an unsupported suffix, or would overwrite an input or other files.
        PredictionError: If predictions are missing, ambiguous, conflicting or not valid CCS values.

    Example:
        >>> test = ccsbench.load("random", "test", edition="sample")
        >>> predictions = test[["id"]].assign(ccs_pred=test["ccs"] * 1.02)
        >>> round(ccsbench.evaluate(predictions, "random", edition="sample").metrics["mpd"], 2)
        2.0
    """
    sources = ensure_source_list(predictions)
    if split is None and not own_labels:
        split, edition = infer_split_and_edition(sources, edition, data_dir)
    reader = create_prediction_reader(split, column, fold, own_labels, label_column)
    inputs = [*sources, *([] if train_predictions is None else ensure_source_list(train_predictions))]
    if report is not None:
        validate_output_path(report, "a report", [".html"], inputs)
    validate_table_path(table, inputs)
    evaluation_set = load_evaluation_set(split, fold, edition, data_dir)
    is_pooled = bool(evaluation_set and evaluation_set.parts)
    if is_pooled and train_predictions is not None:
        raise InvalidArgumentError(
            f"`train_predictions=...` needs one training fold, but `split={split!r}` has several. "
            "Evaluate one of its splits, such as `split='cv_0'`."
        )
    aligned = add_contamination_warnings(
        load_predictions(predictions, evaluation_set, reader, allow_partial, outside_data)
    )
    training = None
    if train_predictions is not None:
        training = _evaluate_training_fold(train_predictions, reader, aligned.evaluation_set)
    elif fold != "train" and not is_pooled:
        training = _try_evaluate_training_fold(predictions, reader, aligned.evaluation_set)
    evaluation = create_evaluation(aligned, training)
    if figures is not None:
        from ccsbench.evaluation.report.figure_files import write_figures  # deferred: it imports Matplotlib

        write_figures(evaluation, figures, figure_format)
    if table is not None:
        summaries = [format_headline(evaluation), format_suite_summary(evaluation), *aligned.notes]
        write_table_file(table, [*format_score_tables(evaluation), *summaries])
    if report is not None:
        from ccsbench.evaluation.report.html import write_report  # deferred: it imports Matplotlib

        write_report(evaluation, ", ".join(map(get_source_name, sources)), report)
    return evaluation


def _evaluate_training_fold(
    sources: PredictionSources, reader: PredictionReader, held_out_set: EvaluationSet
) -> Evaluation:
    runs = replace(reader, fold="train").read_runs(sources)
    training_set = load_evaluation_set(held_out_set.split, "train", held_out_set.edition, None)
    aligned = align_runs(runs, training_set, allow_partial=True)
    if (coverage := aligned.covered.mean()) < MIN_TRAINING_COVERAGE:
        raise PredictionError(
            f"{runs[0].origin} covers only {coverage:.0%} of {aligned.evaluation_set.title}; "
            f"the minimum is {MIN_TRAINING_COVERAGE:.0%}."
        )
    return Evaluation(aligned)


def _try_evaluate_training_fold(
    sources: PredictionSources, reader: PredictionReader, held_out_set: EvaluationSet
) -> Evaluation | None:
    """Evaluate the training predictions in run directories, or return None if they are absent or invalid.

    The caller did not request the generalisation gap, so an invalid file is only logged.
    """
    sources = ensure_source_list(sources)
    directories = [
        Path(source) for source in sources if isinstance(source, str | Path) and Path(source).is_dir()
    ]
    try:
        if len(directories) == len(sources) and all(find_run_files(path, "train") for path in directories):
            return _evaluate_training_fold(directories, reader, held_out_set)
    except CCSBenchError as error:
        logger.warning(f"The generalisation gap cannot be computed. {error}")
    return None
