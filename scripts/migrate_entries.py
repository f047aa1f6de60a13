"""Migrate the leaderboard to the editions' current revisions: `python scripts/migrate_entries.py`.

A run is retained if every record of the new test set was in the old one. Any other run is deleted, since
its model may have trained on records that are now in the test set.
"""

import shutil

import pandas as pd

from ccsbench.data.edition.reader import open_edition
from ccsbench.leaderboard.entries import METADATA_FILENAME, Entry, LeaderboardStore, compute_sha256
from ccsbench.leaderboard.metadata import EntryRun
from ccsbench.utils.files import write_json


def migrate_run(entry: Entry, run: EntryRun) -> EntryRun | None:
    """Return `run` on the current revision, or None if it was deleted. Rewrite its prediction file."""
    edition, path = open_edition(run.edition), entry.get_run_path(run)
    if run.revision == edition.revision:
        return run
    predictions = pd.read_csv(path, dtype=str)
    test_ids = set(edition.fold(run.split, "test")["id"])
    if not test_ids <= set(predictions["id"]):
        print(f"Dropped {path}")
        path.unlink()
        return None
    predictions[predictions["id"].isin(test_ids)].to_csv(path, index=False, lineterminator="\n")
    fields = {
        **edition.identity,
        "trained_on_revision": run.trained_on_revision or run.revision,
        "sha256": compute_sha256(path.read_bytes()),
    }
    return run.model_copy(update=fields)


def main() -> None:
    for directory in LeaderboardStore.from_directory("leaderboard").list_entry_directories().values():
        entry = Entry.open(directory)
        runs = [migrated_run for run in entry.metadata.runs if (migrated_run := migrate_run(entry, run))]
        write_json(
            directory / METADATA_FILENAME, entry.metadata.model_copy(update={"runs": runs}).model_dump()
        )
        if not runs:
            shutil.rmtree(directory)


if __name__ == "__main__":
    main()
