"""Commands that submit, show and publish leaderboard results."""

import logging
import shlex
from pathlib import Path
from typing import Annotated

import typer

from ccsbench.cli.common import (
    BoardOption,
    CommandLineApp,
    DataDirOption,
    EditionOption,
    JsonOption,
    OptionalSplitOption,
    PredictionColumnOption,
    app,
    print_json,
    print_table,
)
from ccsbench.errors import SubmissionError

logger = logging.getLogger(__name__)

leaderboard_app = CommandLineApp("Show, check and publish the leaderboard.")
app.add_typer(leaderboard_app, name="leaderboard")


@app.command("submit")
def submit_entry(
    files: Annotated[
        list[Path], typer.Argument(help="Run directories or prediction files. Several are seeds.")
    ],
    split: OptionalSplitOption = None,
    name: Annotated[
        str | None, typer.Option(help="The entry's name. Default: a run directory's model.")
    ] = None,
    description: Annotated[str | None, typer.Option(help="A sentence or two on the model.")] = None,
    author: Annotated[
        list[str] | None, typer.Option("--author", "--authors", help="May be repeated.")
    ] = None,
    code: Annotated[str | None, typer.Option(help="A link to the code.")] = None,
    command: Annotated[
        str | None, typer.Option(help="The shell command that reproduces the predictions.")
    ] = None,
    paper: Annotated[str | None, typer.Option(help="A link to the paper.")] = None,
    licence: Annotated[str | None, typer.Option("--licence", "--license", help="Of the model.")] = None,
    pretraining: Annotated[str | None, typer.Option(help="Any pretraining without CCS labels.")] = None,
    outside_data: Annotated[
        str | None, typer.Option(help="Any CCS labels from beyond the split. This sets the second track.")
    ] = None,
    disclosure: Annotated[
        str | None, typer.Option(help="Any other way in which test records influenced the model.")
    ] = None,
    parameters: Annotated[int | None, typer.Option(help="The model's size.")] = None,
    hardware: Annotated[str | None, typer.Option(help="What it was trained on.")] = None,
    training_seconds: Annotated[float | None, typer.Option(help="For one seed.")] = None,
    column: PredictionColumnOption = None,
    fill: Annotated[
        str | None, typer.Option(help="An entry, such as ridge, that completes the rows that yours lack.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite these splits and fields of an existing entry.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the rank, and write nothing.")] = False,
    board: BoardOption = None,
    edition: EditionOption = None,
    data_dir: DataDirOption = None,
    as_json: JsonOption = False,
) -> None:
    """Submit predictions to the leaderboard, or add a split to your entry."""
    import ccsbench
    from ccsbench.evaluation.results import to_json_compatible
    from ccsbench.leaderboard import formatting
    from ccsbench.leaderboard.metadata import TRACKS

    table = ccsbench.submit(
        files,
        split,
        name=name,
        description=description,
        authors=author or (),
        code=code,
        command=command,
        paper=paper,
        licence=licence,
        pretraining=pretraining,
        outside_data=outside_data,
        disclosure=disclosure,
        parameters=parameters,
        hardware=hardware,
        training_seconds=training_seconds,
        column=column,
        fill=fill,
        replace=replace,
        dry_run=dry_run,
        board=board,
        edition=edition,
        data_dir=data_dir,
    )
    if as_json:
        print_json(to_json_compatible(table))
        return
    if table.empty:
        print("The outside-data track is not ranked on these test sets.")
        return
    entry = table.iloc[0]
    print_table(*formatting.format_submission_table(table))
    print(f"\nTrack: {TRACKS[entry['track']]}.")
    for row in table[table["filled_rows"] > 0].itertuples():
        print(
            f"{row.edition}/{row.split}: the leaderboard declares "
            f"{row.filled_rows:,} rows as {row.filled_with}'s."
        )
    if entry["track"] == "training_fold":
        print("If the model saw other CCS labels, submit again with --outside-data TEXT --replace.")
    if table["rank"].isna().any():
        print("The entry is held for review: CI fails until you correct it, or a maintainer accepts it.")
    if dry_run:
        print("Nothing was written.")
        return
    directory = Path(entry["folder"])
    print(
        f"Wrote {directory}; its entry.json has the authors and links. "
        "To publish it, in a clone of your fork:"
    )
    for step in _list_publishing_steps(directory, data_dir):
        print(f"  {shlex.join(step)}")
    print("Then open a pull request.")


def _list_publishing_steps(entry_directory: Path, data_dir: Path | None) -> list[list[str]]:
    """Return the commands that commit the entry and the regenerated tables in a clone, and push them."""
    from ccsbench.data.edition.reader import get_data_directory
    from ccsbench.leaderboard.entries import REVIEWED_FILENAME
    from ccsbench.leaderboard.formatting import README_PATHS

    slug, is_clone = entry_directory.name, Path("leaderboard", REVIEWED_FILENAME).is_file()
    is_in_clone = is_clone and entry_directory.resolve() == Path("leaderboard", slug).resolve()
    data_option = (
        [] if is_clone and not data_dir else ["--data-dir", str(get_data_directory(data_dir).resolve())]
    )
    return [
        ["git", "switch", "-c", f"entry-{slug}"],
        *([] if is_in_clone else [["cp", "-r", str(entry_directory.resolve()), "leaderboard/"]]),
        ["ccsbench", "leaderboard", "readme", *data_option],
        ["git", "add", f"leaderboard/{slug}", *README_PATHS],
        ["git", "commit", "-m", f"Add {slug} to the leaderboard"],
        ["git", "push", "-u", "origin", f"entry-{slug}"],
    ]


@leaderboard_app.command("show")
def print_rankings(
    split: OptionalSplitOption = None,
    edition: Annotated[
        str | None, typer.Option(help="core, paper or full. Default: all that are built.")
    ] = None,
    board: BoardOption = None,
    data_dir: DataDirOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rescore the entries, and print their ranks."""
    import ccsbench.leaderboard
    from ccsbench.data.suite import SUITE
    from ccsbench.evaluation.results import to_json_compatible
    from ccsbench.leaderboard import formatting
    from ccsbench.leaderboard.metadata import TRACKS

    table = ccsbench.leaderboard.show(split, edition=edition, board=board, data_dir=data_dir)
    if as_json:
        print_json(to_json_compatible(table))
        return
    table = table if split else formatting.remove_cv_folds(table)
    for (name, test_set, track), rows in table.groupby(["edition", "split", "track"], sort=False):
        first = rows.iloc[0]
        print(f"{name}/{test_set} (revision {first['revision']}), {first['n']:,} rows. {TRACKS[track]}.")
        print_table(*formatting.format_ranking_table(rows))
        print(*formatting.format_ranking_notes(rows) if test_set == SUITE or split else (), "", sep="\n")
    print("Entries that a paired test cannot separate share a rank." if len(table) else "No entries yet.")
    print("For results published elsewhere, run `ccsbench leaderboard published`.")


@leaderboard_app.command("published")
def print_published_results(
    edition: Annotated[str | None, typer.Option(help="Whose ts1 the tools are scored on.")] = None,
    data_dir: DataDirOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print nine published tools' scores on ts1, and the GRACE paper's own figures."""
    import ccsbench.leaderboard
    from ccsbench.evaluation.results import to_json_compatible
    from ccsbench.leaderboard import formatting
    from ccsbench.leaderboard.published_results import PAPER_NOTE, TOOLS_NOTE

    table = ccsbench.leaderboard.published(edition=edition, data_dir=data_dir)
    if as_json:
        print_json(to_json_compatible(table))
        return
    print(f"{table['edition'].iloc[0]}/ts1. {TOOLS_NOTE}")
    print_table(*formatting.format_tools_table(table[table["origin"] != "grace_paper"]))
    print(f"\nMPD (%). {PAPER_NOTE}")
    print_table(*formatting.format_paper_table(table[table["origin"] == "grace_paper"]))


@leaderboard_app.command("check")
def check_entries(
    strict: Annotated[
        bool, typer.Option("--strict", help="Also fail if an entry's edition is not built here.")
    ] = False,
    board: BoardOption = None,
    data_dir: DataDirOption = None,
    as_json: JsonOption = False,
) -> None:
    """Validate and rescore every entry. It runs no submitted code."""
    import ccsbench.leaderboard
    from ccsbench.evaluation.results import to_json_compatible
    from ccsbench.leaderboard.validation import NOT_RESCORED, OK

    table = ccsbench.leaderboard.check(board=board, data_dir=data_dir)
    for status, detail in table.loc[table["status"] != OK, ["status", "detail"]].drop_duplicates().to_numpy():
        logger.warning(f"{status.capitalize()}: {detail}")
    if as_json:
        print_json(to_json_compatible(table))
    else:
        counts = ", ".join(f"{count} {status}" for status, count in table["status"].value_counts().items())
        print(f"Entries: {table['entry'].nunique()}. Sets of predictions: {counts or 'none'}.")
    failed = table.loc[~table["status"].isin([OK] if strict else [OK, NOT_RESCORED]), "entry"]
    if len(failed):
        raise SubmissionError(f"These entries do not pass: {', '.join(failed.unique())}.")


@leaderboard_app.command("site")
def generate_site(
    out: Annotated[Path, typer.Option(help="The directory to write.")] = Path("site"),
    board: BoardOption = None,
    data_dir: DataDirOption = None,
) -> None:
    """Write the leaderboard as a static website."""
    import ccsbench.leaderboard

    ccsbench.leaderboard.site(out, board=board, data_dir=data_dir)
    print(f"Wrote {out / 'index.html'}.")


@leaderboard_app.command("readme")
def update_readme_tables(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Markdown files. Default: README.md and docs/results.md.")
    ] = None,
    only_check: Annotated[
        bool, typer.Option("--check", help="Change nothing, and fail if the table is out of date.")
    ] = False,
    board: BoardOption = None,
    data_dir: DataDirOption = None,
) -> None:
    """Rewrite the suite's ranking in the README and the manual."""
    import ccsbench.leaderboard
    from ccsbench.leaderboard.formatting import README_PATHS, update_readme

    table = ccsbench.leaderboard.show("suite", edition="core", board=board, data_dir=data_dir)
    readme_path, *manual_paths = map(Path, README_PATHS)
    for file in files or [readme_path, *filter(Path.exists, manual_paths)]:
        update_readme(file, table, only_check=only_check)
        print(f"The table in {file} is up to date.")
