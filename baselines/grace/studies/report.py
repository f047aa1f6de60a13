"""A self-contained HTML report of an analysis, with its table and plots."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes

from ccsbench.html.figures import COLOURS, create_axes, render_figure_html
from ccsbench.html.rendering import render_page
from ccsbench.utils.files import PathLike, write_text

_METRIC_LABELS = {"rmse": "RMSE (Å²)", "mpd": "MPD (%)"}


def write_report(analysis: str, table: pd.DataFrame, summary: pd.DataFrame, path: PathLike) -> None:
    """Write the report to `path`, with plots of the analysis result `table` and `summary` as a table."""
    title, plot_figures = _REPORTS[analysis]
    if "run" in table:
        table = table.assign(run=table["run"].map(_get_short_labels(list(table["run"].unique()))))
    page = render_page(
        __package__, "study.html", title=title, rows=format_table(summary), figures=list(plot_figures(table))
    )
    write_text(path, page)


def format_table(table: pd.DataFrame) -> list[list[str]]:
    """Return the header and the rows as strings."""

    def format_cell(value: object) -> str:
        return "–" if pd.isna(value) else f"{value:.2f}" if isinstance(value, float) else str(value)

    return [
        list(table.columns),
        *([format_cell(value) for value in row] for row in table.itertuples(index=False)),
    ]


def _get_short_labels(directories: list[str]) -> dict[str, str]:
    """Return, for each directory, the shortest path suffix that distinguishes the runs."""
    paths = {directory: Path(directory).resolve().parts for directory in directories}
    depth = next(
        n for n in count(1) if len({parts[-n:] for parts in paths.values()}) == len(set(paths.values()))
    )
    return {directory: "/".join(parts[-depth:]) for directory, parts in paths.items()}


def _plot_gap(table: pd.DataFrame) -> Iterator[Markup]:
    for metric, rows in table.groupby("metric"):
        yield _plot_dots(
            rows.set_index("run")[["train", "test"]], _METRIC_LABELS[metric], "Training and test error"
        )


def _plot_curves(table: pd.DataFrame) -> Iterator[Markup]:
    for column, label in (("loss", "Training loss"), ("validation_rmse", "Validation RMSE (Å²)")):
        if column in table:
            axes = create_axes("Epoch", label)
            for index, (run, rows) in enumerate(table.groupby("run", sort=False)):
                by_seed = rows.pivot(index="epoch", columns="seed", values=column)
                axes.plot(by_seed, color=COLOURS[index % len(COLOURS)], linewidth=1.2)[0].set_label(run)
            axes.set_yscale("log" if table[column].max() > 10 * table[column].min() else "linear")
            yield _render_with_legend(axes, f"{label} by epoch")


def _plot_sizes(table: pd.DataFrame) -> Iterator[Markup]:
    for metric, label in _METRIC_LABELS.items():
        axes = create_axes("Training records", f"Test {label}")
        axes.errorbar(table["records"], table[metric], table[f"{metric}_deviation"].fillna(0), marker="o")
        yield render_figure_html(axes, f"{label} against training size")


def _plot_strata(table: pd.DataFrame) -> Iterator[Markup]:
    for run, rows in table.groupby("run", sort=False):
        gains = rows.pivot_table("gain", "descriptor", "stratum", sort=False)
        yield _plot_dots(gains, "Share of the ridge's RMSE removed (%)", run)


def _plot_swap(table: pd.DataFrame) -> Iterator[Markup]:
    rows = table[table["part"] == "residual"].assign(swap=table["from"] + " to " + table["to"])
    for column, label in (("sign_agreement", "Sign agreement"), ("spearman", "Spearman ρ")):
        yield _plot_dots(
            rows.pivot(index="swap", columns="run", values=column), label, "Change in the residual"
        )


def _plot_dots(table: pd.DataFrame, label: str, title: str) -> Markup:
    """Return a dot plot with one line per row of `table` and one colour per column."""
    axes = create_axes(label, "")
    for name, values in table.items():
        axes.plot(values.to_numpy(), range(len(table)), "o", label=name)
    axes.set_yticks(range(len(table)), table.index, parse_math=False)
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.grid(axis="y", alpha=0.3)
    axes.set_title(title, parse_math=False)
    return _render_with_legend(axes, f"{title}: {label}")


def _render_with_legend(axes: Axes, description: str) -> Markup:
    for text in axes.figure.legend(loc="outside lower center", ncols=2, frameon=False).get_texts():
        text.set_parse_math(False)  # a directory name may contain dollar signs
    return render_figure_html(axes, description)


_REPORTS = {
    "gap": ("Generalisation gap", _plot_gap),
    "curves": ("Learning curves", _plot_curves),
    "sizes": ("Error against training size", _plot_sizes),
    "strata": ("Gain over the ridge, by molecular shape", _plot_strata),
    "swap": ("Counterfactual adduct swap", _plot_swap),
}
