"""Train `fast` and its teacher once, and write a run directory for each, as `ccsbench train` would.

python benchmarks/ensemble_runs.py --edition core --split scaffold --out runs
"""

import argparse
import time
from pathlib import Path

from ccsbench.models import create_model, is_model_directory
from ccsbench.training.runner import TrainingRun, write_run
from ccsbench.training.train import load_folds
from ccsbench.utils.directories import write_directory_atomically
from ccsbench_baselines.ensemble.model import EnsembleModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edition", default="core")
    parser.add_argument("--split", required=True)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    folds, provenance = load_folds(arguments.split, arguments.edition)
    fast = create_model("fast")
    teacher = EnsembleModel()
    start_time, seconds = time.process_time(), {}
    teacher.fit(folds["train"], folds["validation"], arguments.out)
    seconds["ensemble"] = time.process_time() - start_time
    fast.fit_to_teacher(teacher, folds["train"], folds["validation"])
    seconds["fast"] = time.process_time() - start_time

    for name, model in (("ensemble", teacher), ("fast", fast)):
        run_directory = arguments.out / name / arguments.edition / arguments.split
        with write_directory_atomically(
            run_directory, "a trained model", is_model_directory
        ) as staging_directory:
            write_run(
                TrainingRun(model, name, folds, {**provenance, "preset": None}),
                seconds[name],
                staging_directory,
            )


if __name__ == "__main__":
    main()
