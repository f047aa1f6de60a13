"""Train and submit the baselines: `python scripts/train_leaderboard_entries.py [ENTRY ...]`.

Run it in a clone, with core, paper and full built. An interrupted run resumes, since it trains only what
`--runs` lacks. Pass entry names to train only those.
"""

import argparse
import shlex
from pathlib import Path
from typing import NamedTuple

import ccsbench
from ccsbench.data.suite import SUITE, list_training_splits
from ccsbench.leaderboard.entries import LeaderboardStore
from ccsbench.leaderboard.metadata import create_slug
from ccsbench.models import is_model_directory

ALL_EDITIONS = ("core", "paper", "full")
DESIGN_DISCLOSURE = (
    "The model was designed on the training and validation folds of core's revision 1. "
    "Their records are test records in other splits, which may flatter its scores."
)


class EntrySpec(NamedTuple):
    model: str
    editions: tuple[str, ...] = ("core",)
    preset: str | None = None
    seed_count: int = 1  # on core: 3 if a training takes under a minute and depends on the seed
    disclosure: str | None = None


ENTRY_SPECS = {
    "mass": EntrySpec("mass", ALL_EDITIONS),
    "ridge": EntrySpec("ridge", ALL_EDITIONS),
    "blend": EntrySpec("blend", seed_count=3),
    "mlp": EntrySpec("mlp", ("core", "full"), seed_count=3),
    "ensemble": EntrySpec("ensemble", ALL_EDITIONS, disclosure=DESIGN_DISCLOSURE),
    "fast": EntrySpec("fast", ("core", "paper"), disclosure=DESIGN_DISCLOSURE),
    "sigmaccs": EntrySpec("sigmaccs", ("core", "paper")),
    "graphccs (small)": EntrySpec("graphccs", ("core", "paper"), "small"),
    "transformer (small)": EntrySpec("transformer", preset="small"),
    "grace (small, descriptor pretraining)": EntrySpec("grace", preset="small"),
}


def list_entry_splits(edition_name: str, spec: EntrySpec) -> list[str]:
    """Return the splits of an edition that an entry trains on."""
    if edition_name not in spec.editions:
        return []
    edition = ccsbench.open_edition(edition_name)
    if edition_name == "core":
        return [*list_training_splits(edition, SUITE), "random"]
    splits = list(dict.fromkeys(map(edition.get_training_split, edition.splits)))
    return splits if edition_name == "full" or spec.model in ("mass", "ridge") else splits[:3]


def train_and_submit(name: str, edition_name: str, split: str, options: argparse.Namespace) -> None:
    spec, edition = ENTRY_SPECS[name], ccsbench.open_edition(edition_name)
    entry = LeaderboardStore.from_directory(options.board).load_entry(name)
    submitted_splits = (
        {run.split for run in entry.metadata.runs if run.digest == edition.digest} if entry else set()
    )
    if options.missing and submitted_splits >= set(edition.get_test_sets(split)):
        return
    run_directory = options.runs / create_slug(name) / edition_name / split
    seeds = list(range(1 if edition_name == "full" else spec.seed_count))
    if not is_model_directory(run_directory / f"seed_{seeds[-1]}" if len(seeds) > 1 else run_directory):
        ccsbench.train(spec.model, split, run_directory, seed=seeds, preset=spec.preset, edition=edition)
    ccsbench.submit(
        run_directory,
        name=name,
        command=shlex.join(["python", "scripts/train_leaderboard_entries.py", name]),
        disclosure=spec.disclosure,
        hardware=options.hardware,
        replace=True,
        board=options.board,
    )
    print(f"Submitted {name} on {edition_name}/{split}.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entries", nargs="*", default=list(ENTRY_SPECS))
    parser.add_argument("--hardware", help="The hardware to record in the entries. Default: the device.")
    parser.add_argument("--edition", action="append", choices=ALL_EDITIONS, help="Default: all three.")
    parser.add_argument("--missing", action="store_true", help="Only the splits that the leaderboard lacks.")
    parser.add_argument("--runs", type=Path, default=Path("runs/board"))
    parser.add_argument("--board", type=Path, default=Path("leaderboard"))
    options = parser.parse_args()
    if unknown_names := set(options.entries) - set(ENTRY_SPECS):
        parser.error(f"unknown entries: {', '.join(unknown_names)}; choose from {'; '.join(ENTRY_SPECS)}")
    for edition_name in options.edition or ALL_EDITIONS:
        for name in options.entries:
            for split in list_entry_splits(edition_name, ENTRY_SPECS[name]):
                train_and_submit(name, edition_name, split, options)


if __name__ == "__main__":
    main()
