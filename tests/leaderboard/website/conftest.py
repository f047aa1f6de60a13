import numpy as np
import pytest
from joblib import parallel_config

import ccsbench
from ccsbench.data.suite import list_training_splits

MARKUP = "</script><script>document.title='run'</script><img src=x>"
LONG_NAME = "A" + "_long" * 15
# Name -> the relative noise in percent, the split, and the options of `submit`.
ENTRIES = {
    "Zeta": (3, "suite", {"parameters": 9, "training_seconds": 5, "description": "A forest. It is deep."}),
    "Twin": (3, "suite", {"parameters": 1000, "training_seconds": 600, "disclosure": "Tuned on cv."}),
    "ridge": (6, "suite", {"parameters": 100, "training_seconds": 0, "command": "python fit.py"}),
    LONG_NAME: (9, "suite", {"authors": MARKUP, "description": MARKUP}),
    "Partial": (2, "scaffold", {}),
    "Outside": (4, "scaffold", {"outside_data": "A table"}),
    "Leaky": (0, "scaffold", {}),
}


@pytest.fixture(scope="session")
def site_directory(suite_edition, tmp_path_factory):
    """The site of `ENTRIES`, beside their leaderboard `board` and their predictions in `runs`."""
    directory = tmp_path_factory.mktemp("site")
    paths = {"board": directory / "board", "data_dir": suite_edition.folder.parent}
    for seed, (name, (noise_percent, split, options)) in enumerate(ENTRIES.items()):
        rng, run_directory = np.random.default_rng(seed), directory / "runs" / name
        for training_split in list_training_splits(suite_edition, split) if split == "suite" else [split]:
            ions = suite_edition.fold(training_split, "test").drop_duplicates("id")
            values = (ions["ccs"] * rng.normal(1, noise_percent / 100, len(ions))).round(3)
            (run_directory / training_split).mkdir(parents=True)
            path = run_directory / training_split / "predictions.csv"
            ions[["id"]].assign(ccs_pred=values).to_csv(path, index=False)
        ccsbench.submit(run_directory if split == "suite" else path, split, name=name, **options, **paths)
    with parallel_config("sequential"):
        # With an empty `raw_dir`, nothing is downloaded.
        ccsbench.leaderboard.site(directory / "site", raw_dir=directory, **paths)
    return directory / "site"
