"""Commands that score predictions."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ccsbench.cli.common import (
    BoardOption,
    DataDirOption,
    EditionOption,
    FoldOption,
    JsonOption,
    LabelColumnOption,
    OptionalSplitOption,
    OwnLabelsOption,
    PredictionColumnOption,
    SplitOption,
    WorkersOption,
    app,
    print_json,
    print_table,
)
from ccsbench.errors import format_truncated_list

logger = logging.getLogger(__name__)

if TYPE_CHECKING:
    from ccsbench.evaluation.results import Evaluation

TableOption = Annotated[Path | None, typer.Option(help="Write the table for a paper: a .md or .tex file.")]
OutsideTrackOption = Annotated[
    bool, typer.Option("--outside-data", help="Score the suite as the outside-data track does.")
]


@app.command("evaluate")
def evaluate_predictions(
    files: Annotated[
        list[Path], typer.Argument(help="Tables, .npy arrays or run directories. Several are seeds.")
    ],
    split: OptionalSplitOption = None,
    column: PredictionColumnOption = None,
    allow_partial: Annotated[
        bool, typer.Option("--allow-partial", help="Score even if some rows have no prediction.")
    ] = False,
    own_labels: OwnLabelsOption = False,
    label_column: LabelColumnOption = None,
    fold: FoldOption = "test",
    train_predictions: Annotated[
        list[Path] | None, typer.Option(help="Predictions for the training fold, for the generalisation gap.")
    ] = None,
    outside_data: OutsideTrackOption = False,
    slices: Annotated[
        bool, typer.Option("--slices", help="Also print the error by adduct, class, mass and more.")
    ] = False,
    report: Annotated[Path | None, typer.Option(help="Write one self-contained HTML page.")] = None,
    table: TableOption = None,
    figures: Annotated[
        Path | None, typer.Option(help="Write the report's figures to this directory.")
    ] = None,
    figure_format: Annotated[str, typer.Option(help="svg or pdf.")] = "svg",
    edition: EditionOption = None,
    data_dir: DataDirOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score predictions, with 95% intervals."""
    import ccsbench
    from ccsbench.evaluation.report import text as report_text

    result = ccsbench.evaluate(
        files,
        split,
        column=column,
        allow_partial=allow_partial,
        own_labels=own_labels,
        label_column=label_column,
        fold=fold,
        train_predictions=train_predictions or None,
        outside_data=outside_data,
        report=report,
        table=table,
        figures=figures,
        figure_format=figure_format,
        edition=edition,
        data_dir=data_dir,
    )
    for path in filter(None, (report, table, figures)):
        logger.info(f"Wrote {path}.")
    if as_json:
        print_json(result.to_dict())
        return
    print_evaluation(result)
    for evaluation in (result.test_sets.values() or [result]) if slices else ():
        if result.test_sets:
            print(f"\n{report_text.format_headline(evaluation)}")
        for text_table in (
            *report_text.format_slice_tables(evaluation),
            *report_text.format_pairwise_tables(evaluation),
        ):
            print()
            print_table(*text_table)


def print_evaluation(result: "Evaluation") -> None:
    """Print the headline, tables and summaries of an evaluation."""
    from ccsbench.evaluation.report import text as report_text

    print(report_text.format_headline(result))
    if summary := report_text.format_suite_summary(result):
        print(f"\n{summary}")
    for table in report_text.format_score_tables(result):
        print()
        print_table(*table)
    if result.gap and not result.test_sets:
        print(f"\n{report_text.format_gap_summary(result)}")
    if summary := report_text.format_doubtful_summary(result):
        print(f"\n{summary}")
    if result.identification:
        print(f"\n{report_text.format_identification_summary(result)}")
    if result.uncertainty:
        print()
        print_table(*report_text.format_uncertainty_table(result))


@app.command("compare")
def compare_models(
    files: Annotated[
        list[Path],
        typer.Argument(help="A file, run directory or entry's name for each model, or a column each."),
    ],
    split: OptionalSplitOption = None,
    column: PredictionColumnOption = None,
    allow_partial: Annotated[
        bool, typer.Option("--allow-partial", help="Admit a model that predicts under half of the rows.")
    ] = False,
    own_labels: OwnLabelsOption = False,
    label_column: LabelColumnOption = None,
    fold: FoldOption = "test",
    outside_data: OutsideTrackOption = False,
    table: TableOption = None,
    board: BoardOption = None,
    edition: EditionOption = None,
    data_dir: DataDirOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test which models really differ in MPD, each pair on the rows that both predict."""
    import ccsbench
    from ccsbench.evaluation.report import text as report_text
    from ccsbench.evaluation.results import to_json_compatible

    pairs = ccsbench.compare(
        files,
        split,
        column=column,
        allow_partial=allow_partial,
        own_labels=own_labels,
        label_column=label_column,
        fold=fold,
        outside_data=outside_data,
        table=table,
        board=board,
        edition=edition,
        data_dir=data_dir,
    )
    if table:
        logger.info(f"Wrote {table}.")
    if as_json:
        print_json(to_json_compatible(pairs))
        return
    for _, test_set_pairs in pairs.groupby("split", sort=False, dropna=False):
        print(f"{report_text.format_comparison_title(test_set_pairs)}:")
        print_table(*report_text.format_comparison_table(test_set_pairs))
        print()
    print(report_text.COMPARISON_NOTE)


@app.command("audit")
def audit_training_data(
    file: Annotated[Path, typer.Argument(help="Your training data: a table, .smi or SDF file.")],
    split: SplitOption,
    out: Annotated[Path | None, typer.Option(help="Write a copy without the leaking rows.")] = None,
    max_similarity: Annotated[
        float | None, typer.Option(help="Also remove rows more similar than this to a test molecule.")
    ] = None,
    fold: FoldOption = "test",
    edition: EditionOption = None,
    data_dir: DataDirOption = None,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count what your own training table shares with a test fold, and remove it."""
    import ccsbench

    loaded_edition = ccsbench.open_edition(edition, data_dir)
    result = ccsbench.audit(
        file, split, out, max_similarity=max_similarity, fold=fold, edition=loaded_edition, workers=workers
    )
    summary = result.to_dict()
    if unreadable := summary["unreadable_rows"]:
        examples = format_truncated_list(
            (f"row {error['row']}: {error['problem']}" for error in unreadable), 3
        )
        logger.warning(
            f"{len(unreadable):,} rows of {file} cannot be checked, "
            f"so the clean copy omits them ({examples})."
        )
    if as_json:
        print_json(summary)
        return
    print(f"{summary['rows']:,} rows of {file} against {summary['n']:,} in {result.evaluation_set.title}.\n")
    titles = {"group": "skeleton or lipid formula", "similarity": f"similarity over {result.max_similarity}"}
    print_table(
        ["Shared", "Fold's records", "Share", "Your rows", "A leak here"],
        [
            [
                titles.get(overlap_type, overlap_type.replace("_", " ")),
                *(f"{records:,}", f"{records / summary['n']:.1%}", f"{rows:,}", "yes" if removed else "no"),
            ]
            for overlap_type, records, rows, removed in result.summary.itertuples()
        ],
    )
    if split_summaries := summary.get("training_splits"):
        print()
        print_table(
            ["Training split", "Leaking rows", "Clean rows"],
            [
                [name, f"{counts['leaking_rows']:,}", f"{counts['clean_rows']:,}"]
                for name, counts in split_summaries.items()
            ],
        )
        print("A row is clean for all of them, unless you audit against one, such as --split cv_0.")
    median_similarity = summary["similarity"]["median"]
    print(f"\nMedian similarity of a record to its nearest in your table: {median_similarity:.2f}.")
    ending = f"Wrote them to {out}." if out else "Add --out FILE to write them."
    print(f"{summary['leaking_rows']:,} of your rows leak, and {summary['clean_rows']:,} are clean. {ending}")
