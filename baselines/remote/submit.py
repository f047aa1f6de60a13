"""Step 3, on the machine with the editions: submit the finished runs to the leaderboard."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import ccsbench
from ccsbench.models import is_model_directory
from ccsbench.stats.metrics import compute_mpd
from ccsbench.utils.files import PathLike

from .job_spec import PRETRAINED_ENCODER_FILENAME, REFERENCE_EDITION, TrainingJob, TrainingPlan
from .reference_datasets import load_reference_test_set


def submit_runs(
    results_directory: PathLike, board: PathLike | None = None, data_dir: PathLike | None = None
) -> Iterator[str]:
    """Submit each finished run of the plan, and yield a status line for every run."""
    for job in TrainingPlan.read(Path(results_directory)).jobs:
        for split in job.splits:
            run_directory, title = Path(results_directory, job.name, split), f"{job.entry} on {job.edition}"
            if not is_model_directory(run_directory):
                yield f"{title}/{split}: not finished."
            elif job.edition == REFERENCE_EDITION:
                predictions = pd.read_csv(run_directory / "predictions.csv", usecols=["id", "ccs_pred"])
                records = (
                    load_reference_test_set(job.model)
                    .merge(predictions, on="id")
                    .dropna(subset=["ccs_pred", "published"])
                )
                scores = [
                    compute_mpd(records["ccs"].to_numpy(), records[column].to_numpy())
                    for column in ("ccs_pred", "published")
                ]
                yield f"{title}' table: MPD {scores[0]:.2f}; published predictions {scores[1]:.2f}."
            else:
                standings = ccsbench.submit(
                    run_directory,
                    name=job.entry,
                    command=_format_reproduction_command(job),
                    pretraining=job.pretraining,
                    replace=True,
                    board=board,
                    data_dir=data_dir,
                )
                for row in standings.itertuples():
                    yield f"{title}/{row.split}: MPD {row.mpd:.2f}, submitted."


def _format_reproduction_command(job: TrainingJob) -> str:
    checkpoint_option = (
        " --checkpoint own" if job.settings.get("checkpoint") == PRETRAINED_ENCODER_FILENAME else ""
    )
    return (
        f"ccsbench gpu prepare --model {job.model}{checkpoint_option} --out job "
        "&& ccsbench gpu run job --out returned && ccsbench gpu submit returned"
    )
