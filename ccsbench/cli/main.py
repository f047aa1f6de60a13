"""The entry point. Each command imports the library inside its function, which keeps `--help` quick."""

import io
import sys
from typing import Annotated

import typer

import ccsbench
from ccsbench.cli import (  # noqa: F401
    data_commands,
    leaderboard_commands,
    prediction_commands,
    scoring_commands,
    search_commands,
    training_commands,
)
from ccsbench.cli.common import app

PLUGIN_ENTRY_POINT_GROUP = "ccsbench.commands"  # models register their commands here


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"ccsbench {ccsbench.__version__}")
        raise typer.Exit


@app.callback()
def apply_global_options(
    context: typer.Context,
    quiet: Annotated[bool, typer.Option("--quiet", help="Show no progress and no messages.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    if quiet:
        context.with_resource(ccsbench.quiet())


def register_plugins() -> None:
    """Add the command groups that installed packages register."""
    from importlib.metadata import entry_points

    for plugin in entry_points(group=PLUGIN_ENTRY_POINT_GROUP):
        app.add_typer(plugin.load(), name=plugin.name)


def main() -> None:
    """Run the `ccsbench` command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has Å
    builtin_names = {command.name for command in app.registered_commands}
    if not builtin_names.intersection(sys.argv[1:2]):  # plugin discovery would slow the built-in commands
        register_plugins()
    app.run("ccsbench")
