"""The `ccsbench fast` command."""

from pathlib import Path
from typing import Annotated

import typer

from ccsbench.cli.common import CommandLineApp

app = CommandLineApp("Rebuild the pretrained weights of `fast`.")


@app.command("rebuild")
def rebuild_weights(
    out: Annotated[Path, typer.Option(help="Directory for the trained model.")],
    without: Annotated[
        Path | None, typer.Option(help="A file of SMILES, one per line, whose groups are also excluded.")
    ] = None,
) -> None:
    """Train the pretrained weights on `full`."""
    from .pretrained import build_pretrained_weights

    build_pretrained_weights(out, without.read_text(encoding="utf-8").split() if without else [])


if __name__ == "__main__":
    app.run()
