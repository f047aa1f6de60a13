"""Whether GRACE or SigmaCCS2 improves `ensemble` on new molecules from left-out studies of `core`.

    python benchmarks/ensemble_members.py --out runs/members

Each member is averaged with `ensemble` in log CCS. The best of several weights is reported, which favours the
member. `--model` and `--fold` train a part only, and finished trainings are reused.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from out_of_distribution import STUDY_FOLD_COUNT, iter_study_folds

import ccsbench
from ccsbench.stats.metrics import compute_mpd

PRESETS = {"ensemble": "new_lab", "grace": "small", "sigmaccs2": None}
WEIGHTS = (0.1, 0.2, 0.3, 0.4, 0.5)


def load_or_train(model: str, fold_index: int, output_directory: Path) -> pd.DataFrame:
    """Return the left-out records of one fold with `ccs_pred`."""
    train, test = list(iter_study_folds(ccsbench.open_edition("core").records()))[fold_index]
    path = output_directory / f"{model}-{fold_index}" / "predictions.csv"
    if not path.exists():
        is_validation = train["group"].isin(train["group"].drop_duplicates().sample(frac=0.1, random_state=0))
        folds = {"train": train[~is_validation], "validation": train[is_validation], "test": test}
        ccsbench.train(model, folds, path.parent, preset=PRESETS[model])
    return test.merge(pd.read_csv(path, usecols=["id", "ccs_pred"]), on="id")


def print_report(records: dict[str, pd.DataFrame]) -> None:
    ccs, base = (records["ensemble"][column].to_numpy() for column in ("ccs", "ccs_pred"))
    base_mpd = compute_mpd(ccs, base)
    print(f"ensemble: MPD {base_mpd:.3f} on {len(ccs):,} records")
    for model in sorted(records.keys() - {"ensemble"}):
        member = records[model]["ccs_pred"].fillna(records["ensemble"]["ccs_pred"]).to_numpy()
        scores = [compute_mpd(ccs, base ** (1 - weight) * member**weight) for weight in WEIGHTS]
        print(
            f"{model}: {compute_mpd(ccs, member):.3f} alone, {min(scores):.3f} at weight "
            f"{WEIGHTS[np.argmin(scores)]}, a gain of {1 - min(scores) / base_mpd:.1%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, help="A directory for the runs.")
    parser.add_argument("--model", action="append", choices=PRESETS)
    parser.add_argument("--fold", action="append", type=int, choices=range(STUDY_FOLD_COUNT))
    options = parser.parse_args()
    fold_indices = options.fold or range(STUDY_FOLD_COUNT)
    records = {
        model: pd.concat(
            [load_or_train(model, index, options.out) for index in fold_indices], ignore_index=True
        )
        for model in options.model or PRESETS
    }
    if "ensemble" in records:
        print_report(records)


if __name__ == "__main__":
    main()
