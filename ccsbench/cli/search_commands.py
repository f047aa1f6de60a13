"""Commands that search the measured ions, annotate features and serve the local web page."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ccsbench.cli.common import (
    CalibrationOption,
    ClassOption,
    ColumnOption,
    DataDirOption,
    JsonOption,
    MeasuredEditionOption,
    MeasuredOption,
    ModelOption,
    MzToleranceOption,
    PlatformOption,
    PolarityOption,
    PpmOption,
    PubChemOption,
    SchedulerOption,
    SourceOption,
    WorkersOption,
    app,
    print_ions,
    print_json,
    print_json_rows,
    print_table,
)
from ccsbench.errors import require_optional_dependency

MAX_PRINTED_HITS = 50
PRINTED_HIT_COLUMNS = [
    "name", "adduct", "mz", "ccs", "rt", "formula", "cas", "ppm", "ccs_error_percent", "note", "measurements",
    "smiles",
]  # fmt: skip


@app.command("search")
def search_ions(
    query: Annotated[str | None, typer.Argument(help="A name, InChIKey, formula, SMILES or InChI.")] = None,
    substructure: Annotated[str | None, typer.Option(help="A SMARTS or SMILES to be contained.")] = None,
    mz: Annotated[float | None, typer.Option(help="The ion's m/z.")] = None,
    ccs: Annotated[float | None, typer.Option(help="Its cross section, in Å².")] = None,
    adduct: Annotated[str | None, typer.Option(help="Only this adduct.")] = None,
    polarity: PolarityOption = None,
    ppm: PpmOption = None,
    mz_tolerance: MzToleranceOption = None,
    ccs_tolerance: Annotated[
        float | None, typer.Option(help="In percent. Default: the agreement between laboratories.")
    ] = None,
    source: SourceOption = None,
    chemical_class: ClassOption = None,
    platform: PlatformOption = None,
    out: Annotated[Path | None, typer.Option(help="A table for every hit. Default: print.")] = None,
    edition: MeasuredEditionOption = None,
    data_dir: DataDirOption = None,
    as_json: JsonOption = False,
) -> None:
    """Look up measured ions, with the single measurements behind each."""
    import ccsbench
    from ccsbench.annotation.search import format_measurements_column

    hits = ccsbench.search(
        query, substructure=substructure, mz=mz, ccs=ccs, adduct=adduct, polarity=polarity, ppm=ppm,
        mz_tolerance=mz_tolerance, ccs_tolerance=ccs_tolerance, source=source, chemical_class=chemical_class,
        platform=platform, edition=edition, data_dir=data_dir,
    )  # fmt: skip
    if out is not None:
        from ccsbench.io import write_table

        write_table(format_measurements_column(hits), out)
    if as_json:
        print_json_rows(hits)
    elif out is not None:
        print(f"Wrote {out}, with {len(hits):,} peaks.")
    elif hits.empty:
        print("No measured ion fits. `ccsbench predict` gives a value for any structure.")
    else:
        printed_hits = format_measurements_column(hits[:MAX_PRINTED_HITS]).filter(PRINTED_HIT_COLUMNS)
        print_ions(printed_hits.assign(name=printed_hits["name"].str[:40]))
        if len(hits) > MAX_PRINTED_HITS:
            print(f"These are the first {MAX_PRINTED_HITS} of {len(hits):,}; --out or --json gives all.")


@app.command("annotate")
def annotate_features(
    features: Annotated[
        Path, typer.Argument(help="An export of mzmine, MS-DIAL or MetaboScape, or a table with mz and ccs.")
    ],
    candidates: Annotated[
        Path | None,
        typer.Option(help="A table or library of structures or names. Default: the measured ions."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A .csv, .tsv, .xlsx or .parquet file. Default: print.")
    ] = None,
    ppm: PpmOption = None,
    mz_tolerance: MzToleranceOption = None,
    ccs_tolerance: Annotated[
        float | None, typer.Option(help="In percent, for every candidate. Default: each one's own.")
    ] = None,
    rt_tolerance: Annotated[float, typer.Option(help="In minutes, where both tables have times.")] = 0.5,
    polarity: Annotated[
        str | None, typer.Option(help="positive or negative, for features without an adduct.")
    ] = None,
    adduct: Annotated[
        list[str] | None, typer.Option(help="Search features without an adduct as this; may be repeated.")
    ] = None,
    ignore_adducts: Annotated[
        bool, typer.Option("--ignore-adducts", help="Take only the polarity from the features' own adducts.")
    ] = False,
    source: SourceOption = None,
    chemical_class: ClassOption = None,
    platform: PlatformOption = None,
    model: ModelOption = None,
    calibration: CalibrationOption = None,
    column: ColumnOption = None,
    measured: MeasuredOption = True,
    pubchem: PubChemOption = False,
    edition: MeasuredEditionOption = None,
    data_dir: DataDirOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rank candidate structures for measured features by m/z and CCS."""
    import ccsbench
    from ccsbench.io import format_delimited_text

    rows = ccsbench.annotate(
        features, candidates, out, ppm=ppm, mz_tolerance=mz_tolerance, polarity=polarity, adducts=adduct,
        ignore_adducts=ignore_adducts, model=model, calibration=calibration, column=column, measured=measured,
        edition=edition, data_dir=data_dir, workers=workers, scheduler=scheduler, pubchem=pubchem,
        ccs_tolerance=ccs_tolerance, rt_tolerance=rt_tolerance, source=source, chemical_class=chemical_class,
        platform=platform,
    )  # fmt: skip
    counts = {"features": rows["feature_row"].nunique(), "rows": rows["status"].value_counts().to_dict()}
    if as_json:
        print_json({"out": str(out), **counts}) if out else print_json_rows(rows)
    elif out is None:
        sys.stdout.write(format_delimited_text(rows, header=True))
    else:
        print(f"Wrote {out} for {counts['features']:,} features.")
        print_table(["status", "rows"], counts["rows"].items())


@app.command("serve")
def serve_web_app(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8050,
    host: Annotated[str, typer.Option(help="The address to listen on. The page has no login.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(help="A name under which others reach it; may be repeated.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    model: ModelOption = None,
    calibration: CalibrationOption = None,
    edition: MeasuredEditionOption = None,
    data_dir: DataDirOption = None,
) -> None:
    """Open a local page to search, predict and annotate."""
    import webbrowser

    with require_optional_dependency("web", "`ccsbench serve`"):
        from ccsbench.web import handlers, server

    def print_address(address: str) -> None:
        print(f"The page is at {address} until you press Ctrl+C.", flush=True)
        if browser and sys.stdout.isatty():
            webbrowser.open(address)

    server.serve(
        handlers.ServerSettings(model, calibration, edition, data_dir),
        host,
        port,
        allow_host or (),
        print_address,
    )
