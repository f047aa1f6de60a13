"""Write the figures of an evaluation report as vector files."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes

from ccsbench.errors import InvalidArgumentError
from ccsbench.evaluation.report.plots import create_report_figures
from ccsbench.evaluation.results import Evaluation
from ccsbench.utils.directories import write_directory_atomically
from ccsbench.utils.files import PathLike
from ccsbench.utils.output_types import OutputType
from ccsbench.utils.progress import track_progress

FIGURE_FORMATS = ("svg", "pdf")


def write_figures(evaluation: Evaluation, output_directory: PathLike, figure_format: str) -> None:
    """Write a file for each figure. With several test sets, its name starts with that of its test set.

    Raises:
        InvalidArgumentError: If `figure_format` is not one of `FIGURE_FORMATS`.
        OutputError: If `output_directory` holds files, and was not written by this function.
    """
    if figure_format not in FIGURE_FORMATS:
        raise InvalidArgumentError.from_value("figure_format", figure_format, " or ".join(FIGURE_FORMATS))
    results_by_prefix = {f"{name}-": result for name, result in evaluation.test_sets.items()} or {
        "": evaluation
    }
    with (
        write_directory_atomically(
            output_directory, "a directory of figures", OutputType.FIGURES.is_stored_in
        ) as staging_directory,
        track_progress("Writing figures", len(results_by_prefix)) as advance,
    ):
        for prefix, result in results_by_prefix.items():
            for figure in create_report_figures(result):
                _save_vector_figure(figure.axes, staging_directory / f"{prefix}{figure.name}.{figure_format}")
            advance(1)
        (staging_directory / OutputType.FIGURES.filename).touch()


def _save_vector_figure(axes: Axes, path: Path) -> None:
    """Write the figure as SVG or PDF, by the suffix of `path`, with nothing rasterized and no timestamp."""
    for collection in axes.collections:
        collection.set_rasterized(False)
    figure = axes.get_figure(root=True)
    assert figure is not None
    # Journals reject Matplotlib's default Type 3 fonts.
    with rc_context({"pdf.fonttype": 42, "svg.hashsalt": "ccsbench"}):
        figure.savefig(path, metadata={"CreationDate" if path.suffix == ".pdf" else "Date": None})
