"""Freeze an official edition as it builds now: `python scripts/freeze_editions.py core [SPLIT ...]`.

Ids that are already frozen keep their folds, except in the named splits, whose folds are reassigned.
If the digest changes, increment the edition's revision, and run `scripts/migrate_entries.py`.
"""

import sys

from ccsbench.data.builder.edition_specs import get_edition_spec
from ccsbench.data.builder.frozen_splits import freeze_edition, load_frozen_folds
from ccsbench.data.builder.official_edition import assemble_official_edition
from ccsbench.data.sources.catalogue import fetch_raw_files


def main(edition_name: str, *reassigned_splits: str) -> None:
    spec = get_edition_spec(edition_name)
    fixed_folds = {
        split: folds
        for split, folds in load_frozen_folds(edition_name).items()
        if split not in reassigned_splits
    }
    raw_directory = fetch_raw_files((*spec.sources, *spec.external_sets))
    freeze_edition(edition_name, assemble_official_edition(spec, raw_directory, fixed_folds))


if __name__ == "__main__":
    main(*sys.argv[1:])
