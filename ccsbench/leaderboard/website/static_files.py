"""Write the site's files other than its pages: scripts, style sheets and the entries' predictions."""

from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from ccsbench.leaderboard.entries import METADATA_FILENAME, Entry


def write_assets(output_directory: Path) -> None:
    """Write the shared assets, and the site's own, to a new directory."""
    from ccsbench.html.assets import ASSET_NAMES, read_asset

    output_directory.mkdir()
    for name in ASSET_NAMES:
        (output_directory / name).write_text(read_asset(name), encoding="utf-8")
    for source in (files("ccsbench.leaderboard.website") / "static").iterdir():
        (output_directory / source.name).write_bytes(source.read_bytes())


def write_entry_archives(entries: Iterable[Entry], output_directory: Path) -> None:
    """Write each entry as SLUG.zip to a new directory. Unpacked into a leaderboard, it is a valid entry."""
    output_directory.mkdir()
    for entry in entries:
        slug = entry.metadata.slug
        path = output_directory / f"{slug}.zip"
        with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            for relative_path in (METADATA_FILENAME, *(run.relative_path for run in entry.metadata.runs)):
                archive.write(entry.directory / relative_path, f"{slug}/{relative_path}")
