"""Commands that train models."""

import logging
import shlex
from pathlib import Path
from typing import Annotated

import typer

from ccsbench.cli.common import (
    BoardOption,
    DataDirOption,
    EditionOption,
    JsonOption,
    SchedulerOption,
    SplitOption,
    WorkersOption,
    app,
    parse_pairs,
    print_json,
    print_json_rows,
    print_table,
)
from ccsbench.cli.scoring_commands import print_evaluation
from ccsbench.errors import InputError, format_truncated_list

logger = logging.getLogger(__name__)

ModelArgument = Annotated[
    str,
    typer.Argument(help="mass, ridge, blend, grace, graphccs, sigmaccs, transformer, mlp, ensemble, fast, …"),
]
SeedOption = Annotated[list[int] | None, typer.Option(min=0, help="Repeat it for several seeds. Default: 0.")]
PresetOption = Annotated[str | None, typer.Option(help="A named group of settings, such as small.")]
SetOption = Annotated[list[str] | None, typer.Option("--set", help="NAME=VALUE; may be repeated.")]
ReplaceOption = Annotated[bool, typer.Option("--replace", help="Replace a different model in --out.")]


@app.command("benchmark")
def benchmark_model(
    model: ModelArgument,
    out: Annotated[
        Path | None, typer.Option(help="Directory for the nine training runs, which `submit` takes.")
    ] = None,
    seed: SeedOption = None,
    preset: PresetOption = None,
    setting: SetOption = None,
    outside_data: Annotated[
        bool, typer.Option("--outside-data", help="Add the audited records of the edition full to training.")
    ] = False,
    name: Annotated[str | None, typer.Option(help="What the table calls the model.")] = None,
    table: Annotated[
        Path | None, typer.Option(help="Write the table for a paper: a .md or .tex file.")
    ] = None,
    replace: ReplaceOption = False,
    board: BoardOption = None,
    edition: EditionOption = None,
    data_dir: DataDirOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a model on the suite, and print its score with the leaderboard's. A killed run resumes."""
    import ccsbench
    from ccsbench.leaderboard.formatting import format_ranking_notes, format_suite_table

    result = ccsbench.benchmark(
        model, out, seed=seed or 0, preset=preset, settings=parse_pairs(setting, "--set"), name=name,
        outside_data=outside_data, table=table, replace=replace, board=board, edition=edition,
        data_dir=data_dir,
    )  # fmt: skip
    if as_json:
        print_json(result.to_dict())
        return
    print_evaluation(result)
    print()
    print_table(*format_suite_table(result.standings))
    print(*format_ranking_notes(result.standings), sep="\n")
    if out:
        print(
            f"\nTo enter it: {shlex.join(['ccsbench', 'submit', str(out), '--split', 'suite'])} --name NAME"
        )


@app.command("train")
def train_model(
    model: ModelArgument,
    split: SplitOption,
    out: Annotated[
        Path, typer.Option(help="Directory for the model, its configuration and predictions.csv.")
    ],
    seed: SeedOption = None,
    preset: PresetOption = None,
    setting: SetOption = None,
    layout: Annotated[
        str | None, typer.Option(help="Also write predictions as graphccs, sigmaccs or grace does.")
    ] = None,
    replace: ReplaceOption = False,
    edition: EditionOption = None,
    data_dir: DataDirOption = None,
) -> None:
    """Train a model on a split, and predict its test fold. A killed run resumes."""
    import ccsbench

    loaded_edition = ccsbench.open_edition(edition, data_dir)
    settings = parse_pairs(setting, "--set")
    ccsbench.train(
        model, split, out, seed=seed or 0, preset=preset, settings=settings, layout=layout, replace=replace,
        edition=loaded_edition,
    )  # fmt: skip
    print(f"Trained {model} on {loaded_edition.name}/{split} and wrote {out}. To score it:")
    edition_argument = loaded_edition.folder if data_dir else edition or loaded_edition.folder.name
    print(
        "  "
        + shlex.join(["ccsbench", "evaluate", str(out), "--split", split, "--edition", str(edition_argument)])
    )


@app.command("learning-curve")
def measure_learning_curve(
    model: ModelArgument,
    split: SplitOption,
    out: Annotated[Path | None, typer.Option(help="Each run is written to OUT/N_percent/seed_N.")] = None,
    percent: Annotated[
        list[int] | None,
        typer.Option(min=1, max=100, help="A subset's size; may be repeated. Default: 10 to 100."),
    ] = None,
    seed: SeedOption = None,
    preset: PresetOption = None,
    setting: SetOption = None,
    replace: ReplaceOption = False,
    edition: EditionOption = None,
    data_dir: DataDirOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a model on fixed, nested subsets of a training fold, and print the test error of each."""
    from ccsbench.workflows import learning_curve

    curve = learning_curve.measure_learning_curve(
        model, split, out, percentages=percent, seed=seed or 0, preset=preset,
        settings=parse_pairs(setting, "--set"), replace=replace, edition=edition, data_dir=data_dir,
    )  # fmt: skip
    if as_json:
        print_json_rows(curve)
        return
    curve = curve.dropna(axis=1, how="all")  # one seed has no standard deviation
    scores = {name: curve[name].map("{:.2f}".format) for name in curve.select_dtypes(float)}
    print_table(list(curve), curve.assign(**scores).itertuples(index=False))


@app.command("conformers")
def generate_conformers(
    file: Annotated[
        Path | None, typer.Argument(help="A table, .smi or SDF file. Default: a whole edition.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, help="Conformers for each molecule.")] = 1,
    out: Annotated[
        Path | None,
        typer.Option(
            help="An .sdf or .parquet file for the coordinates, or another table for each row's outcome."
        ),
    ] = None,
    edition: EditionOption = None,
    data_dir: DataDirOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Generate and cache the 3D conformers that GRACE and SigmaCCS train on. A killed run resumes."""
    from ccsbench import embedding

    report = embedding.conformers(
        file, out, count=count, edition=edition, data_dir=data_dir, workers=workers, scheduler=scheduler
    )
    failed = report[report["conformers"] == 0]
    if len(failed):
        failures = format_truncated_list(f"row {row.row} ({row.route})" for row in failed.itertuples())
        logger.warning(f"No conformer: {failures}.")
    routes = report.loc[report["conformers"] > 0, "route"].value_counts().to_dict()
    if as_json:
        print_json({"rows": len(report), "failed": len(failed), "routes": routes})
    else:
        print_table(["route", "rows"], [*routes.items(), ("failed", len(failed))])
    if len(failed) == len(report):
        raise InputError("No row has a conformer.")
