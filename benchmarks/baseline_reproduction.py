"""Train SigmaCCS and GraphCCS on their authors' tables, and compare with the authors' predictions.

python benchmarks/baseline_reproduction.py prepare runs/own
ccsbench neural fit runs/own/sigmaccs.npz --split validated --out runs/own/sigmaccs
ccsbench neural fit runs/own/graphccs.npz --out runs/own/graphccs [--preset small]
python benchmarks/baseline_reproduction.py report runs/own
"""

import argparse
import json
from pathlib import Path

import pandas as pd

import ccsbench
from ccsbench.stats.metrics import compute_mpd
from ccsbench_baselines.remote.prepared_dataset import prepare_dataset
from ccsbench_baselines.remote.reference_datasets import (
    REFERENCE_FILES,
    load_reference_folds,
    load_reference_test_set,
)


def prepare_datasets(directory: Path) -> None:
    for model in REFERENCE_FILES:
        splits = {"validated": (folds := load_reference_folds(model))}
        if model == "sigmaccs":  # its authors train on every row; add --set epochs=300 for their protocol
            rows = pd.concat([folds["train"], folds["validation"]]).sort_index()
            splits["unvalidated"] = {"train": rows, "validation": rows[:0], "test": folds["test"]}
        prepare_dataset(model, splits, directory / f"{model}.npz")


def report_results(directory: Path) -> None:
    for model in REFERENCE_FILES:
        test = load_reference_test_set(model)
        labelled = test[["smiles", "adduct", "ccs"]]
        for split_directory in sorted((directory / model).glob("*validated")):
            seed_predictions = []
            for run_directory in sorted(split_directory.glob("seed_*")):
                predicted = test["id"].map(
                    pd.read_csv(run_directory / "predictions.csv", index_col="id")["ccs_pred"]
                )
                seed_predictions.append(labelled.assign(ccs_pred=predicted))
                metadata = json.loads((run_directory / "config.json").read_text("utf-8"))["training"]
                print(
                    f"{model}, {split_directory.name}, {run_directory.name}: "
                    f"MPD {compute_mpd(test['ccs'], predicted):.3f}; "
                    f"epoch {metadata['best_epoch']} of {metadata['epochs']}, "
                    f"stopped by {metadata['stopped_by']}"
                )
            predictions_by_model = {
                "reimplemented": seed_predictions,
                "published": labelled.assign(ccs_pred=test["published"]),
            }
            print(
                ccsbench.compare(predictions_by_model, own_labels=True).round(3).to_string(index=False),
                end="\n\n",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["prepare", "report"])
    parser.add_argument("directory", type=Path)
    arguments = parser.parse_args()
    {"prepare": prepare_datasets, "report": report_results}[arguments.step](arguments.directory)
