"""Command-line options shared by the commands of the neural models."""

from typing import Annotated

import typer

PresetOption = Annotated[str | None, typer.Option(help="A named group of settings, such as small.")]
SetOption = Annotated[list[str] | None, typer.Option("--set", help="NAME=VALUE; may be repeated.")]
SeedsOption = Annotated[list[int] | None, typer.Option(min=0, help="Repeat it for several. Default: 0.")]
