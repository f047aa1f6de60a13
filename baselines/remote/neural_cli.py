"""The `ccsbench neural` commands."""

from pathlib import Path
from typing import Annotated

import typer

from ccsbench.cli.common import CommandLineApp, DataDirOption, EditionOption, parse_pairs

from ..neural.options import PresetOption, SeedsOption, SetOption

app = CommandLineApp("Prepare a neural model's arrays here, and fit it on another machine.")


@app.command()
def prepare(
    model: Annotated[str, typer.Argument(help="grace, graphccs, sigmaccs, transformer, mlp, …")],
    split: Annotated[list[str], typer.Option(help="Repeat it for several; they share their arrays.")],
    out: Annotated[Path, typer.Option(help="The .npz file to write.")],
    preset: PresetOption = None,
    setting: SetOption = None,
    edition: EditionOption = None,
    data_dir: DataDirOption = None,
) -> None:
    """Write a model's inputs for the given splits to one file, without test labels."""
    from .prepared_dataset import prepare_dataset

    settings = parse_pairs(setting, "--set")
    prepare_dataset(model, split, out, preset=preset, settings=settings, edition=edition, data_dir=data_dir)
    print(f"Wrote {out}. To train from it:\n  ccsbench neural fit {out} --out runs/{model}")


@app.command()
def fit(
    file: Annotated[Path, typer.Argument(help="A file that `prepare` wrote.")],
    out: Annotated[Path, typer.Option(help="Each run is written to OUT/SPLIT/seed_N.")],
    split: Annotated[list[str] | None, typer.Option(help="Default: every split in the file.")] = None,
    seed: SeedsOption = None,
    preset: PresetOption = None,
    setting: SetOption = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace different models in --out.")] = False,
) -> None:
    """Train from a prepared file, with the same output as `ccsbench train`. An interrupted run resumes."""
    from .prepared_dataset import fit_prepared

    settings = parse_pairs(setting, "--set")
    fit_prepared(
        file, out, splits=split, seeds=seed or [0], preset=preset, settings=settings, replace=replace
    )
    print(f"Wrote the runs under {out}.")


if __name__ == "__main__":
    app.run()
