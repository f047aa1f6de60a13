"""The plots of an evaluation report."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ccsbench.evaluation.results import Evaluation
from ccsbench.html.figures import COLOURS, create_axes
from ccsbench.stats.slices import SIMILARITY_BANDS

REFERENCE_COLOUR = COLOURS[-1]
_COLOURED_ADDUCT_COUNT = 3


class ReportFigure(NamedTuple):
    """A plot, with the stem of its file name and its alternative text."""

    name: str
    description: str
    axes: Axes


def create_report_figures(evaluation: Evaluation) -> list[ReportFigure]:
    """Return the figures for one test set."""
    rows, noise_floor = evaluation.rows, evaluation.evaluation_set.noise_floor
    figures = [
        ReportFigure("parity", "Predicted against measured CCS", plot_parity(rows)),
        ReportFigure(
            "error-distribution",
            "Histogram of the signed percent error",
            plot_error_distribution(rows, noise_floor),
        ),
        ReportFigure(
            "cumulative-error",
            "Share of predictions within each tolerance",
            plot_cumulative_error(rows, noise_floor),
        ),
    ]
    if "similarity" in rows and rows["similarity"].notna().any():
        axes = plot_error_by_similarity(evaluation, noise_floor)
        figures.append(
            ReportFigure("error-by-similarity", "Percent difference against similarity to training", axes)
        )
    return figures


def plot_parity(rows: pd.DataFrame) -> Axes:
    """Plot predicted against measured CCS, coloured by the most frequent adducts."""
    axes = create_axes("Measured CCS (Å²)", "Predicted CCS (Å²)")
    frequent_adducts = rows["adduct"].value_counts().index[:_COLOURED_ADDUCT_COUNT]
    categories = rows["adduct"].where(rows["adduct"].isin(frequent_adducts) & (rows["adduct"] != ""), "other")
    for category in categories.value_counts().index:
        subset = rows[categories == category]
        label = category[:30].replace("$", r"\$")
        axes.scatter(
            subset["ccs"], subset["ccs_pred"], s=9, alpha=0.6, linewidths=0, label=label, rasterized=True
        )
    limits = np.array([rows["ccs"].min(), rows["ccs"].max()])
    axes.plot(limits, limits, color=REFERENCE_COLOUR, linewidth=0.8)
    axes.fill_between(
        limits, 0.97 * limits, 1.03 * limits, color=REFERENCE_COLOUR, alpha=0.15, lw=0, label="±3%"
    )
    axes.legend(frameon=False, markerscale=2)
    return axes


def plot_error_distribution(rows: pd.DataFrame, noise_floor: float) -> Axes:
    """Plot the histogram of signed percent errors, and the normal density whose MPD is `noise_floor`."""
    axes = create_axes("Signed error (%); the end bars hold all beyond", "Rows")
    limit = max(5.0, np.ceil(rows["error"].abs().quantile(0.99)))
    _, bin_edges, _ = axes.hist(
        rows["error"].clip(-limit, limit), bins=41, range=(-limit, limit), label="This model"
    )
    standard_deviation, x = noise_floor * np.sqrt(np.pi / 2), np.linspace(-limit, limit, 300)
    density = np.exp(-0.5 * (x / standard_deviation) ** 2) / (standard_deviation * np.sqrt(2 * np.pi))
    expected_counts = density * len(rows) * (bin_edges[1] - bin_edges[0])
    axes.plot(x, expected_counts, color=REFERENCE_COLOUR, linestyle="--", label="Noise alone,\nif normal")
    axes.legend(frameon=False)
    return axes


def plot_error_by_similarity(evaluation: Evaluation, noise_floor: float) -> Axes:
    """Plot the percent difference against the Tanimoto similarity to training, with each band's MPD."""
    rows = evaluation.rows.dropna(subset="similarity")
    axes = create_axes(
        "Similarity to the nearest training molecule (count Tanimoto)", "Difference (%), root scale"
    )
    axes.scatter(
        rows["similarity"], rows["percent_difference"], s=7, alpha=0.3, linewidths=0, rasterized=True
    )
    bands = evaluation.slices[evaluation.slices["slice"] == "similarity"].set_index("value")
    row_bands = pd.cut(
        rows["similarity"], [0, *SIMILARITY_BANDS.values()], right=False, labels=list(SIMILARITY_BANDS)
    )
    band_centres = rows["similarity"].groupby(row_bands, observed=True).mean()[bands.index]
    axes.plot(band_centres, bands["mpd"], "o-", color=COLOURS[1], label="MPD, with 95% interval")
    axes.vlines(band_centres, bands["mpd_low"], bands["mpd_high"], color=COLOURS[1])
    axes.axhline(noise_floor, color=REFERENCE_COLOUR, linestyle="--", label="Measurement noise")
    y_max = 1.4 * max(5.0, rows["percent_difference"].max())
    axes.set_yscale("function", functions=(lambda y: np.sqrt(np.abs(y)), np.square))  # outliers fit unclipped
    axes.set(ylim=(0, y_max), yticks=[tick for tick in (0, 1, 2, 5, 10, 20, 50, 100, 500) if tick < y_max])
    axes.legend(frameon=False, ncols=2, loc="upper center")
    return axes


def plot_cumulative_error(rows: pd.DataFrame, noise_floor: float) -> Axes:
    """Plot the empirical cumulative distribution of the percent difference."""
    axes = create_axes("Tolerance (%)", "Predictions within it (%)")
    tolerances = np.linspace(0, 10, 201)
    cumulative_counts = np.searchsorted(np.sort(rows["percent_difference"]), tolerances, side="right")
    axes.plot(tolerances, 100 * cumulative_counts / len(rows))
    axes.axvline(noise_floor, color=REFERENCE_COLOUR, linestyle="--", label="Measurement noise")
    axes.legend(frameon=False, loc="lower right")
    axes.set(xlim=(0, 10), ylim=(0, 100))
    axes.grid(alpha=0.3)
    return axes
