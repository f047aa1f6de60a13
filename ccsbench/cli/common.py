"""The Typer application, and the options and output that commands share."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from ccsbench.cli.messages import use_flags_in_messages
from ccsbench.errors import CCSBenchError, InvalidArgumentError, require_optional_dependency
from ccsbench.utils.files import is_standard_stream


class _ValidatingCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Reject a repeated single-value option, of which Click would keep only the last value."""
        _, _, options = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(options).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise InvalidArgumentError(
                    f"{option.opts[0]} takes one value; run the command once for each."
                )
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Run the command. If its output file is standard output, print its summary to standard error."""
        is_piped = any(is_standard_stream(ctx.params.get(name)) for name in ("out", "report", "table"))
        with (
            redirect_stdout(sys.stderr if is_piped else sys.stdout),
            use_flags_in_messages(self.params),
            require_optional_dependency(None, f"`{ctx.command_path}`"),
        ):
            return super().invoke(ctx)


class CommandLineApp(typer.Typer):
    """A Typer application with plain-text help and CCSBench's error handling."""

    def __init__(self, description: str) -> None:
        super().__init__(
            help=description,
            no_args_is_help=True,
            add_completion=False,
            pretty_exceptions_enable=False,
            rich_markup_mode=None,  # adducts such as [M+H]+ look like markup
        )

    def command(self, *names: Any, **options: Any) -> Any:
        return super().command(*names, cls=_ValidatingCommand, **options)

    def run(self, name: str | None = None) -> None:
        """Run the application. Print a `CCSBenchError` or an `OSError`, and exit with status 2."""
        try:
            self(prog_name=name)
        except (CCSBenchError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)


app = CommandLineApp("Build collision cross section (CCS) benchmarks, score models on them, and predict CCS.")

EditionOption = Annotated[
    str | None,
    typer.Option("--edition", help="Edition name or directory. Default: core, or the only one built."),
]
DataDirOption = Annotated[
    Path | None,
    typer.Option("--data-dir", help="Where editions live. Default: CCSBENCH_DATA_DIR, or ./ccsbench-data."),
]
SplitOption = Annotated[str, typer.Option("--split", help="random, scaffold, adduct_sensitive, external, …")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
WorkersOption = Annotated[
    int | None, typer.Option("--workers", min=1, help="Processes. Default: every core.")
]


def parse_pairs(pairs: Iterable[str] | None, option: str) -> dict[str, str]:
    """Parse the values of a repeated `--option NAME=VALUE` into a dictionary."""
    parsed = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise InvalidArgumentError(f"{option} takes NAME=VALUE, not {pair!r}.")
        parsed[name.strip()] = value.strip()
    return parsed


def print_json(value: Any) -> None:
    """Print `value` as strict JSON."""
    print(json.dumps(value, indent=1, allow_nan=False))


def print_json_rows(rows: Any) -> None:
    """Print a DataFrame as a JSON list of objects, with null for missing values."""
    print_json(json.loads(rows.to_json(orient="records")))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned plain text, without truncating it to the terminal's width or interpreting markup."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    columns = list(zip(*cells, strict=True))
    widths = [max(map(len, column)) for column in columns]
    is_text = [any(cell[:1].isalpha() or cell[:1] == "[" for cell in column[1:]) for column in columns]
    for line in cells:
        padded = zip(line, widths, is_text, strict=True)
        print("  ".join(c.ljust(width) if text else c.rjust(width) for c, width, text in padded).rstrip())


def print_ions(rows: Any) -> None:
    """Print a DataFrame of ions, rounded and without its empty columns."""
    rows = rows.drop(columns=["smiles_used", "adduct_used", "measured_citations"], errors="ignore")
    for column in rows.select_dtypes(float):
        decimals = 4 if column in ("mz", "inverse_k0") else 2 if column.endswith(("similarity", "rt")) else 1
        rows[column] = rows[column].map(f"{{:.{decimals}f}}".format, na_action="ignore")
    cells = rows.astype(object).fillna("")
    cells = cells.loc[:, (cells != "").any()]
    print_table(list(cells.columns), cells.to_numpy().tolist())


ModelOption = Annotated[
    str | None,
    typer.Option("--model", help="A directory that `ccsbench train` wrote. Default: the pretrained fast."),
]
CalibrationOption = Annotated[
    Path | None, typer.Option("--calibration", help="A file that `ccsbench calibrate` wrote.")
]
ColumnOption = Annotated[
    str | None, typer.Option("--column", help="The header of the structures, if it is not a usual one.")
]
MeasuredOption = Annotated[bool, typer.Option(help="Add the measured values that a built edition has.")]
MeasuredEditionOption = Annotated[
    str | None,
    typer.Option(
        "--edition", help="The only source of measured values. Default: the largest built, and your own."
    ),
]
PubChemOption = Annotated[
    bool, typer.Option("--pubchem", help="Ask PubChem for names and InChIKeys that no built edition knows.")
]
PolarityOption = Annotated[str | None, typer.Option(help="positive or negative: only such ions.")]
PpmOption = Annotated[
    float | None,
    typer.Option("--ppm", help="The m/z tolerance. Default: 10 ppm or 0.002, whichever is more."),
]
MzToleranceOption = Annotated[
    float | None,
    typer.Option("--mz-tolerance", help="In m/z units. With --ppm, the larger of the two applies."),
]
SourceOption = Annotated[
    list[str] | None, typer.Option("--source", help="Only this source's or study's values; may be repeated.")
]
ClassOption = Annotated[
    list[str] | None,
    typer.Option("--class", help="Only this chemical class, such as lipid; may be repeated."),
]
PlatformOption = Annotated[
    list[str] | None,
    typer.Option("--platform", help="Only values from DTIMS, TWIMS or TIMS; may be repeated."),
]
SchedulerOption = Annotated[
    str | None, typer.Option("--scheduler", help="Run on the Dask cluster whose scheduler has this address.")
]


OptionalSplitOption = Annotated[
    str | None, typer.Option("--split", help="suite, cv, random, scaffold, external, ts1, …")
]
PredictionColumnOption = Annotated[
    list[str] | None, typer.Option("--column", help="The column of predictions; may be repeated.")
]
OwnLabelsOption = Annotated[
    bool, typer.Option("--own-labels", help="Score on the labels inside the file, in place of --split.")
]
LabelColumnOption = Annotated[
    str | None, typer.Option("--label-column", help="With --own-labels: the column of measured CCS.")
]
FoldOption = Annotated[str, typer.Option("--fold", help="test, validation or train.")]
BoardOption = Annotated[
    Path | None,
    typer.Option(
        "--board", help="The directory of entries. Default: ./leaderboard, and the installed entries."
    ),
]
