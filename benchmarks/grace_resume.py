"""Train full-size GRACE on a few records, kill it, and compare the resumed run with an uninterrupted one.

    python benchmarks/grace_resume.py DIR

The encoder's weights are random, so this shows that training works, and nothing about accuracy.
"""

import multiprocessing
import os
import sys
import time
from pathlib import Path

import ccsbench
from ccsbench.utils.files import read_json

RECORD_COUNTS = {"train": 32, "validation": 8, "test": 8}
SETTINGS = {
    "checkpoint": "random",
    "device": "cpu",
    "epochs": 30,
    "batch_size": 8,
    "patience": 0,
    "warmup_epochs": 1,
    "head_rate": 2e-3,
    "adapter_rate": 1e-3,
    "checkpoint_seconds": 5,
}


def train_grace(output_directory):
    folds = ccsbench.load("scaffold", edition="core")
    low_mass_folds = {
        name: rows[rows["mass"] < 160].sample(RECORD_COUNTS[name], random_state=0)
        for name, rows in folds.items()
    }
    return ccsbench.train("grace", low_mass_folds, output_directory, settings=SETTINGS)


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    os.environ["CCSBENCH_CACHE_DIR"] = str(directory / "cache")
    process = multiprocessing.get_context("spawn").Process(target=train_grace, args=[directory / "resumed"])
    process.start()
    while process.is_alive() and not any(directory.glob("cache/training/*/checkpoint.safetensors")):
        time.sleep(0.2)
    process.kill()
    process.join()
    resumed, uninterrupted = train_grace(directory / "resumed"), train_grace(directory / "uninterrupted")
    print("Exit status of the killed run:", process.exitcode)
    print(
        "Loss:", [round(epoch["loss"], 1) for epoch in read_json(directory / "resumed/history.json")["curve"]]
    )
    print("Largest difference in prediction:", (resumed["ccs_pred"] - uninterrupted["ccs_pred"]).abs().max())
