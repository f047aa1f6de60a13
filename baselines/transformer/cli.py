"""The `ccsbench transformer` commands."""

from pathlib import Path
from typing import Annotated

import typer

from ccsbench.cli.common import CommandLineApp
from ccsbench.errors import InvalidArgumentError
from ccsbench.utils.output_validation import validate_output_path

app = CommandLineApp("Write the SMILES transformer's corpus, for a machine without RDKit.")


@app.callback()
def register_group() -> None:
    """Keep `corpus` a named subcommand while it is the only one."""


@app.command("corpus")
def build_corpus(
    out: Annotated[Path, typer.Option(help="The .npz file to write.")],
    file: Annotated[str, typer.Option(help="A table or list of structures. Default: ZINC.")] = "",
    structures: Annotated[int, typer.Option(min=1, help="Read only this many structures.")] = 100_000,
) -> None:
    """Standardise unlabelled structures, for the setting pretraining_file."""
    from .corpus import load_corpus

    if out.suffix != ".npz":
        raise InvalidArgumentError(f"The corpus's file name must end in .npz, got {out}.")
    validate_output_path(out, "a corpus", [".npz"], [file])
    corpus = load_corpus(file, structures)
    corpus.write(out)
    print(f"Wrote {len(corpus.smiles):,} structures to {out}. Train with --set pretraining_file={out}")


if __name__ == "__main__":
    app.run()
