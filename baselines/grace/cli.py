"""The `ccsbench grace` commands."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ccsbench.cli.common import (
    CommandLineApp,
    DataDirOption,
    EditionOption,
    JsonOption,
    SplitOption,
    parse_pairs,
    print_json,
    print_table,
)

from ..neural.options import PresetOption, SeedsOption, SetOption

if TYPE_CHECKING:
    import pandas as pd

app = CommandLineApp("GRACE's corpus, pretrain, protocol, sizes and analyse commands.")

Analysis = StrEnum("Analysis", "gap curves strata swap")


def _validate_report_path(path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".html", ".htm"):  # this also protects a run's own files
        raise typer.BadParameter(f"the file name must end in .html, got {path}")
    return path


ReportOption = Annotated[
    Path | None,
    typer.Option(callback=_validate_report_path, help="Write the table and its plots to this HTML file."),
]


@app.command("corpus")
def build_corpus(
    out: Annotated[Path, typer.Option(help="The .npz file to write.")],
    file: Annotated[
        Path | None,
        typer.Argument(help="A table or list of structures. Default: ZINC and generated molecules."),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, help="Use only this many structures. Default without a file: 100,000."),
    ] = None,
    edition: Annotated[
        str | None,
        typer.Option(help="Exclude only what this edition holds out, and add its other molecules."),
    ] = None,
    split: Annotated[
        list[str] | None,
        typer.Option(help="The splits that the encoder is for. Default: all of the edition's."),
    ] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Generate conformers and descriptors for `pretrain`, excluding the molecules of the editions."""
    from .corpus import write_corpus

    write_corpus(file, out, limit=limit, edition=edition, splits=split, data_dir=data_dir)
    print(f"Wrote {out}. Pretrain on it with: ccsbench grace pretrain {out} --out encoder.safetensors")


@app.command()
def pretrain(
    file: Annotated[Path, typer.Argument(help="A file that `corpus` wrote.")],
    out: Annotated[Path, typer.Option(help="The .safetensors file to write.")],
    preset: PresetOption = None,
    setting: SetOption = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Pretrain an encoder on molecular descriptors. An interrupted run resumes."""
    from . import pretraining

    pretraining.pretrain_encoder(file, out, preset=preset, settings=parse_pairs(setting, "--set"), seed=seed)
    options = f"--preset {preset or 'unfrozen'} --set checkpoint={out}"
    print(f"Wrote {out}. Train on it with: ccsbench train grace {options} …")


@app.command("protocol")
def run_protocol(
    out: Annotated[Path, typer.Option(help="Each run is written to OUT/VARIANT/SPLIT/seed_N.")],
    variant: Annotated[
        list[str] | None, typer.Option(help="single, uniform, late, … Default: all 8.")
    ] = None,
    split: Annotated[list[str] | None, typer.Option(help="Default: the paper's three, and external.")] = None,
    seed: Annotated[list[int] | None, typer.Option(min=0, help="Default: 0 to 4.")] = None,
    preset: PresetOption = None,
    setting: SetOption = None,
    edition: Annotated[str, typer.Option(help="Edition name or directory.")] = "paper",
    data_dir: DataDirOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train and score every variant in the paper. Run it again to resume."""
    from .studies import experiments

    table = experiments.run_protocol(
        out,
        variants=variant,
        splits=split,
        seeds=seed,
        preset=preset,
        settings=parse_pairs(setting, "--set"),
        edition=edition,
        data_dir=data_dir,
    )
    _print_results("protocol", table, None, as_json)


@app.command("sizes")
def run_size_experiment(
    model: Annotated[str, typer.Argument(help="grace, ridge, or any other model.")],
    split: SplitOption,
    out: Annotated[Path, typer.Option(help="Each run is written to OUT/N_percent/seed_N.")],
    percent: Annotated[list[int] | None, typer.Option(min=1, max=100, help="Default: 10 to 100.")] = None,
    seed: SeedsOption = None,
    preset: PresetOption = None,
    setting: SetOption = None,
    edition: EditionOption = None,
    data_dir: DataDirOption = None,
    report: ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train on nested subsets of the training fold, and show the test error of each."""
    from ccsbench.workflows.learning_curve import measure_learning_curve

    table = measure_learning_curve(
        model,
        split,
        out,
        percentages=percent,
        seed=seed or 0,
        preset=preset,
        settings=parse_pairs(setting, "--set"),
        edition=edition,
        data_dir=data_dir,
    )
    _print_results("sizes", table, report, as_json)


@app.command()
def analyse(
    analysis: Annotated[Analysis, typer.Argument(metavar="gap|curves|strata|swap")],
    runs: Annotated[list[Path], typer.Argument(help="Run directories, with or without seed_N inside.")],
    edition: Annotated[str | None, typer.Option(help="Default: the one that each run names.")] = None,
    data_dir: DataDirOption = None,
    report: ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the generalisation gap, learning curves, gains by molecular shape, or the adduct swap."""
    from .studies import analyses

    if analysis == "curves":
        table = analyses.load_learning_curves(runs)
        summary = table[table["kept"]].drop(columns="kept")
    else:
        analysis_functions = {
            "gap": analyses.compute_generalisation_gap,
            "strata": analyses.compute_stratified_gains,
            "swap": analyses.evaluate_adduct_swap,
        }
        table = analysis_functions[analysis](runs, edition, data_dir)
        summary = analyses.summarise_strata(table) if analysis == "strata" else table
    _print_results(analysis, table, report, as_json, summary)


def _print_results(
    name: str,
    table: "pd.DataFrame",
    report: Path | None,
    as_json: bool,
    summary: "pd.DataFrame | None" = None,
) -> None:
    from ccsbench.evaluation.results import to_json_compatible

    from .studies.report import format_table, write_report

    summary = table if summary is None else summary
    if report:
        write_report(name, table, summary, report)
    if as_json:
        print_json(to_json_compatible(table))
    else:
        header, *rows = format_table(summary)
        print_table(header, rows)


if __name__ == "__main__":
    app.run()
