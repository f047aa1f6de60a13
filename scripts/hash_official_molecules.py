"""Store the hashes of every molecule of the official editions, so that pretraining excludes them.

Run it in a clone whenever an edition gets a new revision, with every official edition built.
"""

import numpy as np

import ccsbench
from ccsbench_baselines.neural.pretraining_data import (
    OFFICIAL_HASHES_PATH,
    hash_held_out_molecules,
    hash_records,
)


def main() -> None:
    hashes: set[int] = set()
    for name in ("sample", "core", "paper", "full"):
        edition = ccsbench.open_edition(name)
        hashes |= hash_records(edition.records()) | hash_held_out_molecules(edition)
    np.save(OFFICIAL_HASHES_PATH, np.array(sorted(hashes), np.uint32))
    print(f"Wrote {len(hashes):,} hashes to {OFFICIAL_HASHES_PATH}.")


if __name__ == "__main__":
    main()
