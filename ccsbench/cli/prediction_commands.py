"""Commands that predict CCS for the user's structures, and calibrate the predictions."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ccsbench.cli.common import (
    CalibrationOption,
    ColumnOption,
    DataDirOption,
    JsonOption,
    MeasuredEditionOption,
    MeasuredOption,
    ModelOption,
    PolarityOption,
    PubChemOption,
    SchedulerOption,
    WorkersOption,
    app,
    print_ions,
    print_json,
    print_json_rows,
)
from ccsbench.errors import InputError, InvalidArgumentError, format_truncated_list


@app.command("predict")
def predict_ccs(
    inputs: Annotated[
        list[str],
        typer.Argument(help="One table, .smi, SDF, MSP or MGF file; or SMILES, InChIs, names and InChIKeys."),
    ],
    out: Annotated[
        Path | None, typer.Option(help="A .csv, .tsv, .xlsx or .parquet file, or a library. Default: print.")
    ] = None,
    adduct: Annotated[
        list[str] | None,
        typer.Option(help="May be repeated. Default: the adduct column, or [M+H]+, [M-H]- and [M+Na]+."),
    ] = None,
    file_format: Annotated[
        str | None,
        typer.Option("--format", help="table, or a library: mzmine, msdial, msp, skyline or patroon."),
    ] = None,
    polarity: PolarityOption = None,
    neighbours: Annotated[
        bool, typer.Option("--neighbours", help="Add the most similar measured molecule, with its CCS.")
    ] = False,
    mobility: Annotated[bool, typer.Option("--mobility", help="Add 1/K0, in nitrogen at 305 K.")] = False,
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
    """Predict CCS, with a 95% interval. An invalid row does not stop the others, and a killed run resumes."""
    import ccsbench
    from ccsbench.io.structure_files import is_file_source

    has_file = any(map(is_file_source, inputs))
    if has_file and len(inputs) > 1:
        raise InvalidArgumentError("Give one file, or only structures. To name the result, use --out.")
    source = inputs[0] if has_file else inputs
    options: dict[str, Any] = {
        "polarity": polarity, "model": model, "calibration": calibration, "column": column,
        "measured": measured, "edition": edition, "data_dir": data_dir, "workers": workers,
        "scheduler": scheduler, "neighbours": neighbours, "mobility": mobility, "pubchem": pubchem,
    }  # fmt: skip
    if out is None and file_format not in (None, "table"):
        raise InvalidArgumentError("A library needs a file: add --out.")
    if out is not None or (has_file and not as_json):
        counts = ccsbench.predict_file(source, out or "-", adduct, format=file_format, **options)
        if out is not None:
            print_json(counts) if as_json else _print_counts(counts)
        if counts["ions"] and counts["refused"] == counts["ions"]:
            raise InputError("Every row was refused; the status column says why.")
        return
    rows = ccsbench.predict(source, adduct, **options)
    print_json_rows(rows) if as_json else print_ions(rows)
    if len(rows) and rows["ccs_pred"].isna().all():
        raise InputError(f"No row has a prediction. The first was {rows['status'].iloc[0]}.")


def _print_counts(counts: dict[str, Any]) -> None:
    print(
        f"Wrote {' and '.join(counts['files'])}. {counts['rows']:,} rows gave {counts['ions']:,} ions: "
        f"{counts['ok']:,} ok, {counts['warning']:,} with a warning, {counts['refused']:,} refused."
    )
    if len(counts["files"]) > 1:
        print("Use the file of your data's polarity: the program would match ions of the other too.")
    if counts["refused"]:
        print(f"The reasons are in {counts['refused_file'] or 'the status column'}.")


@app.command("calibrate")
def calibrate_instrument(
    standards: Annotated[Path, typer.Argument(help="A table of structures with adduct and measured ccs.")],
    out: Annotated[
        Path | None, typer.Option(help="The file to give to --calibration. Default: none.")
    ] = None,
    model: ModelOption = None,
    column: ColumnOption = None,
    narrow: Annotated[
        bool,
        typer.Option("--narrow", help="Let intervals shrink, as far as standards new to the model justify."),
    ] = False,
    pubchem: PubChemOption = False,
    data_dir: DataDirOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit a correction and intervals for your instrument, from standards measured on it."""
    import ccsbench

    calibration = ccsbench.calibrate(
        standards, out, model=model, column=column, narrow=narrow, pubchem=pubchem, data_dir=data_dir
    )
    summary = calibration.summary
    if as_json:
        print_json({**summary, "interval_factor": calibration.interval_factor})
        return
    print(
        f"Mean error on {summary['standards']:,} standards of {summary['compounds']:,} compounds: "
        f"{summary['mpd_before']:.2f}% uncorrected, {summary['mpd_after']:.2f}% corrected (cross-validated)."
    )
    if summary["corrected"]:
        gain = summary["mpd_before"] - summary["mpd_after"]
        print(
            f"The correction gains {gain:.2f} points (standard error {summary['gain_standard_error']:.2f})."
        )
    else:
        print("There is no clear gain, so predictions stay as they are.")
    if summary["known"]:
        names = format_truncated_list(
            dict.fromkeys(item["name"] or f"row {item['row']}" for item in summary["known"])
        )
        print(f"The model knows {len(summary['known']):,} of the standards, so they narrow nothing: {names}.")
    print(f"Intervals become {calibration.interval_factor:.2f} times as wide.")
    print(f"To use it, add --calibration {out} to predict or annotate." if out else "To keep it, add --out.")
