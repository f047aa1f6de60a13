"""Step 2, on the GPU machine: train in order until a timeout, and copy each run's outputs as it finishes."""

import logging
import multiprocessing
import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ccsbench.errors import CCSBenchError, ModelError, require_optional_dependency
from ccsbench.models import CONFIG_FILENAME, is_model_directory
from ccsbench.utils.files import PathLike, write_file_atomically

from .job_spec import (
    CHECKPOINT_SECONDS,
    GRACE_CORPUS_FILENAME,
    PRETRAINED_ENCODER_FILENAME,
    TrainingJob,
    TrainingPlan,
)

logger = logging.getLogger(__name__)

# The configuration is copied last, since it marks a run as complete.
OUTPUT_FILENAMES = ("predictions.csv", CONFIG_FILENAME)


def run_jobs(
    job_directory: PathLike,
    output_directory: PathLike,
    timeout_minutes: float | None = None,
    workers: int = 1,
) -> tuple[int, int]:
    """Run the unfinished jobs, and return the number of finished runs and the total.

    Checkpoints and weights remain in `job_directory`. The `workers` share the GPU, each on a run of its own.
    """
    job_directory, output_directory = Path(job_directory).resolve(), Path(output_directory).resolve()
    plan = TrainingPlan.read(job_directory)
    plan.write(output_directory)
    runs = plan.list_runs()
    for job, split in runs:
        _copy_run_outputs(job, split, job_directory, output_directory)
    # A separate process can be killed at any point, since training resumes from checkpoints.
    context = multiprocessing.get_context("spawn")
    processes = [
        context.Process(target=_train_jobs, args=(job_directory, output_directory)) for _ in range(workers)
    ]
    deadline = None if timeout_minutes is None else time.monotonic() + 60 * timeout_minutes
    for process in processes:
        process.start()
    try:
        for process in processes:
            process.join(None if deadline is None else max(0, deadline - time.monotonic()))
        has_failed = any(process.exitcode for process in processes)
    finally:
        for process in processes:
            process.kill()
            process.join()
    if has_failed:
        raise ModelError(
            f"A training run failed with the error above. Finished runs are in {output_directory}."
        )
    return sum(is_model_directory(output_directory / job.name / split) for job, split in runs), len(runs)


def _train_jobs(job_directory: Path, output_directory: Path) -> None:
    try:
        with require_optional_dependency("neural", "Training"):
            from ..grace.pretraining import pretrain_encoder
            from .prepared_dataset import fit_prepared
    except CCSBenchError as error:
        sys.exit(f"Error: {error}")

    os.chdir(job_directory)  # so that no configuration holds an absolute path
    os.environ["CCSBENCH_CACHE_DIR"] = str(job_directory / "checkpoints")
    plan, overrides = TrainingPlan.read(job_directory), {"checkpoint_seconds": CHECKPOINT_SECONDS}
    try:
        with FileLock(".pretraining.lock"):
            if plan.pretraining is not None and not Path(PRETRAINED_ENCODER_FILENAME).exists():
                pretrain_encoder(
                    GRACE_CORPUS_FILENAME, PRETRAINED_ENCODER_FILENAME, settings=plan.pretraining | overrides
                )
        for job, split in plan.list_runs():
            # A run whose lock is held belongs to another worker.
            with suppress(Timeout), FileLock(f".{job.name}-{split}.lock", blocking=False):
                if not is_model_directory(_get_run_directory(job, split, job_directory)):
                    logger.info(f"Training {job.name} on {split}.")
                    fit_prepared(
                        f"{job.name}.npz", Path("runs", job.name), splits=[split], settings=overrides
                    )
                    _copy_run_outputs(job, split, job_directory, output_directory)
    except (CCSBenchError, OSError) as error:
        sys.exit(f"Error: {error}")


def _get_run_directory(job: TrainingJob, split: str, job_directory: Path) -> Path:
    return job_directory / "runs" / job.name / split / "seed_0"


def _copy_run_outputs(job: TrainingJob, split: str, job_directory: Path, output_directory: Path) -> None:
    if is_model_directory(run_directory := _get_run_directory(job, split, job_directory)):
        for filename in OUTPUT_FILENAMES:
            with write_file_atomically(output_directory / job.name / split / filename) as temporary_path:
                shutil.copyfile(run_directory / filename, temporary_path)
