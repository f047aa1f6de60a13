"""Commands that build and export editions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ccsbench.cli.common import (
    DataDirOption,
    EditionOption,
    JsonOption,
    SplitOption,
    WorkersOption,
    app,
    parse_pairs,
    print_ions,
    print_json,
    print_table,
)

if TYPE_CHECKING:
    from ccsbench.data.edition.reader import Edition

MAX_PRINTED_ROWS = 50


@app.command("demo")
def run_demo(data_dir: DataDirOption = None) -> None:
    """Build the embedded sample, train ridge on it and score it, offline."""
    import ccsbench
    from ccsbench.evaluation.report import text as report_text

    result = ccsbench.demo(data_dir)
    print(f"Built sample ({result.edition.manifest['records']:,} records) and trained ridge on it.")
    print(report_text.format_headline(result.evaluation), end="\n\n")
    print_table(*report_text.format_metrics_table(result.evaluation))
    print(f"\nData report:       {result.edition.folder / 'report.html'}")
    print(f"Evaluation report: {result.report}")
    print(f"Predictions:       {result.run / 'predictions.csv'}")
    print("Next: `ccsbench build` downloads and builds the real benchmark.")


@app.command("build")
def build_edition(
    edition: Annotated[
        str | None,
        typer.Option(help="core (the default), paper, full or sample; with --add, the one to add to."),
    ] = None,
    raw_dir: Annotated[
        Path | None,
        typer.Option(help="Local copies of the raw files. Default: CCSBENCH_RAW_DIR, or download."),
    ] = None,
    add: Annotated[list[Path] | None, typer.Option(help="A table of your own; may be repeated.")] = None,
    name: Annotated[str | None, typer.Option(help="What to call the edition made with your tables.")] = None,
    alone: Annotated[bool, typer.Option("--alone", help="Build from your tables only.")] = False,
    external: Annotated[
        list[str] | None, typer.Option(help="NAME=FILE: your table as an external test set.")
    ] = None,
    column_pairs: Annotated[
        list[str] | None, typer.Option("--map", help="FIELD=HEADER, as in ccs=Omega.")
    ] = None,
    pubchem: Annotated[
        bool, typer.Option("--pubchem", help="Send the identifiers of rows without a structure to PubChem.")
    ] = False,
    verify: Annotated[
        bool, typer.Option(help="Require local raw files to match the catalogue's checksums.")
    ] = True,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace a different edition of the same name.")
    ] = False,
    data_dir: DataDirOption = None,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Curate raw exports into an edition, with splits and leakage reports."""
    import ccsbench

    test_sets = parse_pairs(external, "--external")
    result = ccsbench.build(
        edition,
        raw_dir=raw_dir,
        data_dir=data_dir,
        add=add or [],
        name=name,
        alone=alone,
        external=test_sets,
        columns=parse_pairs(column_pairs, "--map"),
        pubchem=pubchem,
        verify=verify,
        replace=replace,
        workers=workers,
    )
    if as_json:
        print_json(result.manifest)
        return
    status = "official" if result.official else "unofficial: " + "; ".join(result.manifest["differences"])
    print(
        f"Built {result.name}, revision {result.revision}: {result.manifest['records']:,} records, "
        f"digest {result.digest[:16]} ({status})."
    )
    if add:
        _print_row_outcomes(result)
    # A base edition's folds do not change, so only new splits are listed.
    new_splits = [split for split in result.splits if alone or not (add or external) or split in test_sets]
    if new_splits:
        sizes = {split: result.manifest["splits"][split]["sizes"] for split in new_splits}
        rows = ([split, *(f"{size:,}" for size in folds.values())] for split, folds in sizes.items())
        print_table(["split", "train", "validation", "test", "withheld"], rows)
    print(f"Report: {result.folder / 'report.html'}")


def _print_row_outcomes(edition: "Edition") -> None:
    from ccsbench.data.builder.row_outcomes import tabulate_row_outcomes

    rows = tabulate_row_outcomes(edition)
    file_columns = ["file"] if rows["file"].nunique() > 1 else []
    print_ions(rows[[*file_columns, "row", "name", "adduct", "ccs", "rt", "outcome"]][:MAX_PRINTED_ROWS])
    if len(rows) > MAX_PRINTED_ROWS:
        print(f"These are the first {MAX_PRINTED_ROWS} of {len(rows):,} values; provenance.parquet has all.")


@app.command("export")
def export_split(
    split: SplitOption,
    out: Annotated[Path, typer.Option(help="The directory to write into.")],
    file_format: Annotated[str, typer.Option("--format", help="csv, graphccs, sigmaccs or grace.")] = "csv",
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite files of the same names that are not an export's.")
    ] = False,
    edition: EditionOption = None,
    data_dir: DataDirOption = None,
) -> None:
    """Write a split's three folds, as CSV or as a published tool's input."""
    import ccsbench

    loaded_edition = ccsbench.open_edition(edition, data_dir)
    folds = ccsbench.export(split, out, format=file_format, replace=replace, edition=loaded_edition)
    for name, split_folds in {split: folds}.items() if "test" in folds else folds.items():
        sizes = ", ".join(f"{fold} {len(rows):,}" for fold, rows in split_folds.items())
        print(f"Wrote {loaded_edition.name}/{name} to {out if name == split else out / name}: {sizes}.")
