"""`ccsbench.demo`: build, train and evaluate on the bundled sample data."""

from pathlib import Path
from typing import NamedTuple

from ccsbench.data.builder.build import build
from ccsbench.data.edition.reader import Edition, get_data_directory
from ccsbench.evaluation.evaluate import evaluate
from ccsbench.evaluation.results import Evaluation
from ccsbench.training.train import train
from ccsbench.utils.files import PathLike

DEMO_SPLIT = "scaffold"


class DemoResult(NamedTuple):
    """The outputs of `demo`. `run` is the run directory, and `report` the path of the HTML report."""

    edition: Edition
    run: Path
    evaluation: Evaluation
    report: Path


def demo(data_dir: PathLike | None = None, model: str = "ridge") -> DemoResult:
    """Build the `sample` edition, train a model on it and evaluate the model, without network access.

    Args:
        data_dir: The directory of editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.
        model: The name of the model to train.

    Returns:
        The `edition`, the `run` directory, the `evaluation` and the path of its HTML `report`.

    Raises:
        CCSBenchError: If `model` is not registered, or `data_dir` cannot be written.

    Example:
        >>> ccsbench.demo("editions", "mass").evaluation.metrics["mpd"] < 3
        True
    """
    edition = build("sample", data_dir=data_dir)
    run_directory = get_data_directory(data_dir) / "demo-run"
    train(model, DEMO_SPLIT, run_directory, edition=edition, replace=True)
    report_path = run_directory / "report.html"
    evaluation = evaluate(run_directory, DEMO_SPLIT, edition=edition, report=report_path)
    return DemoResult(edition, run_directory, evaluation, report_path)
