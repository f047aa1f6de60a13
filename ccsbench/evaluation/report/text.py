"""Format results as sentences and text tables, for both the terminal and HTML pages."""

import math
from collections.abc import Mapping, Sequence
from heapq import nlargest
from itertools import groupby
from typing import Any, NamedTuple

import pandas as pd

from ccsbench.data.suite import EXTERNAL, SUITE_TASKS
from ccsbench.evaluation.evaluation_set import EvaluationSet
from ccsbench.evaluation.results import Evaluation, ExternalEvaluation, SuiteEvaluation
from ccsbench.stats.interval_metrics import INTERVAL_METRICS
from ccsbench.stats.metrics import METRIC_LABELS
from ccsbench.stats.slices import MASS_BANDS, SIMILARITY_BANDS, SLICE_TITLES

WORST_SLICE_COUNT = 8
_SIMILARITY_PREFIX = "similarity "
_BAND_INDICES = {band: index for bands in (MASS_BANDS, SIMILARITY_BANDS) for index, band in enumerate(bands)}
COMPARISON_NOTE = (
    "Differences are first minus second. Intervals and p-values allow for all the pairs in a table."
)


class TextTable(NamedTuple):
    """A table of formatted cells."""

    header: list[str]
    rows: list[list[str]]

    @property
    def is_text_column(self) -> list[bool]:
        """For each column, whether a cell starts with a letter. Such a column is aligned left."""
        return [any(row[index][:1].isalpha() for row in self.rows) for index in range(len(self.header))]

    @property
    def row_sort_keys(self) -> list[str]:
        """The key that sorts each row by its first cell: a band's index, or else the cell's text."""
        return [str(_BAND_INDICES.get(row[0].removeprefix(_SIMILARITY_PREFIX), row[0])) for row in self.rows]


def format_number(value: float | None, spec: str = ".2f") -> str:
    """Return `value` in the format `spec`, or a dash if it is missing."""
    return "–" if pd.isna(value) else format(value, spec)


def format_interval(low: float, high: float, spec: str = ".2f") -> str:
    """Return "LOW to HIGH" in the format `spec`, or a dash if the interval is missing."""
    return "–" if pd.isna(low) else f"{low:{spec}} to {high:{spec}}"


def format_percentage(fraction: float) -> str:
    """Return `fraction` as a percentage. An incomplete coverage is never rounded up to 100%."""
    return "100%" if fraction == 1 else f"{min(fraction, 0.999):.1%}"


def format_headline(evaluation: Evaluation) -> str:
    """Return one sentence with the evaluation set, the coverage, the seed count and the ignored rows."""
    evaluation_set, coverage = evaluation.evaluation_set, format_percentage(evaluation.coverage)
    clauses = [f"{evaluation.n:,} of {len(evaluation_set.rows):,} rows (coverage {coverage})"]
    if evaluation.seeds > 1:
        clauses.append(f"mean of {evaluation.seeds} seeds")
    if ignored_row_count := evaluation.aligned_predictions.ignored_row_count:
        reason = "outside the fold" if evaluation_set.edition else "without a label"
        clauses.append(f"{ignored_row_count:,} rows {reason} ignored")
    return f"Scored on {evaluation_set.title}: {', '.join(clauses)}."


def format_noise_summary(evaluation_set: EvaluationSet) -> str:
    """Return one sentence with the noise floor."""
    has_noise_floor = evaluation_set.edition and evaluation_set.edition.noise_floor
    qualifier = "" if has_noise_floor else " (as measured on the core edition)"
    return (
        f"A perfect model would score about {evaluation_set.noise_floor:.1f}% "
        f"against single measurements{qualifier}."
    )


def format_doubtful_summary(evaluation: Evaluation) -> str:
    """Return one sentence with the score without the doubtful labels, or "" if there are none."""
    if not (doubtful := evaluation.doubtful) or not doubtful["n"]:
        return ""
    return (
        f"Doubtful labels: {doubtful['n']:,} of {evaluation.n:,}. The MPD without them is "
        f"{format_number(doubtful['mpd_without'], '.3f')}, beside the official {evaluation.score:.3f}."
    )


def format_gap_summary(evaluation: Evaluation) -> str:
    """Return one sentence with the generalisation gap, or "" if there is none."""
    if (gap := evaluation.gap) is None:
        return ""
    return (
        f"Generalisation gap: MPD {gap['mpd']:+.3f} (training {gap['train_mpd']:.3f}), "
        f"RMSE {gap['rmse']:+.3f} (training {gap['train_rmse']:.3f}), "
        f"on {format_percentage(gap['train_coverage'])} of the training rows."
    )


def format_score_tables(evaluation: Evaluation) -> list[TextTable]:
    """Return the main tables: the suite's tasks, if any, and then the test sets or else the metrics."""
    tables = [format_tasks_table(evaluation)] if isinstance(evaluation, SuiteEvaluation) else []
    return [*tables, (format_test_sets_table if evaluation.test_sets else format_metrics_table)(evaluation)]


def format_metrics_table(evaluation: Evaluation) -> TextTable:
    """Return a table with one row per metric."""
    rows = []
    for name, metric in evaluation.summary.iterrows():
        spec = ".1%" if name.startswith("within") else ".4f"
        rows.append(
            [
                METRIC_LABELS[name],
                format_number(metric["value"], spec),
                format_number(metric["deviation"], spec),
                format_interval(metric["low"], metric["high"], spec),
                format_percentage(evaluation.coverage),
            ]
        )
    table = TextTable(["Metric", "Value", "± seeds", "95% interval", "Coverage"], rows)
    return _drop_columns(table, {"± seeds": evaluation.seeds == 1, "Coverage": evaluation.coverage == 1})


def format_test_sets_table(evaluation: Evaluation) -> TextTable:
    """Return a table with one row per test set, including those without predictions."""
    rows = []
    for name in evaluation.evaluation_set.test_sets or evaluation.test_sets:
        if (test_set := evaluation.test_sets.get(name)) is None:
            rows.append([name, "0", "0%", *"–" * 5])
            continue
        mpd = test_set.summary.loc["mpd"]
        rows.append(
            [
                name,
                f"{test_set.n:,}",
                format_percentage(test_set.coverage),
                format_number(mpd["value"], ".3f"),
                format_number(mpd["deviation"], ".3f"),
                format_interval(mpd["low"], mpd["high"]),
                format_number(test_set.metrics["rmse"], ".3f"),
                format_number(test_set.metrics["bias"], "+.2f"),
            ]
        )
    header = ["Test set", "Rows", "Coverage", "MPD (%)", "± seeds", "95% interval", "RMSE (Å²)", "Bias (%)"]
    return _drop_columns(TextTable(header, rows), {"± seeds": evaluation.seeds == 1})


def format_slice_tables(evaluation: Evaluation) -> list[TextTable]:
    """Return one table per slice type."""
    tables = []
    for slice_type, slices in groupby(evaluation.slices.itertuples(), key=lambda record: record.slice):
        rows = [
            [
                record.value,
                f"{record.n:,}",
                format_percentage(record.coverage),
                format_number(record.mpd),
                format_interval(record.mpd_low, record.mpd_high),
                format_number(record.rmse),
                format_number(record.bias, "+.2f"),
            ]
            for record in slices
        ]
        header = [
            SLICE_TITLES[slice_type],
            "Rows",
            "Coverage",
            "MPD (%)",
            "95% interval",
            "RMSE (Å²)",
            "Bias (%)",
        ]
        tables.append(_drop_columns(TextTable(header, rows), {"Coverage": evaluation.coverage == 1}))
    return tables


def format_worst_slices_table(test_sets: Mapping[str, Evaluation]) -> TextTable:
    """Return the slices whose MPD most clearly exceeds that of their test set, by descending MPD.

    They are selected by the lower bound of their interval, so that small, noisy slices do not dominate.
    """
    candidates = [
        (record, name, evaluation)
        for name, evaluation in test_sets.items()
        for record in evaluation.slices.dropna(subset="mpd_low").itertuples()
        if record.n < evaluation.n and record.mpd > evaluation.score
    ]
    worst_slices = nlargest(WORST_SLICE_COUNT, candidates, key=lambda item: item[0].mpd_low - item[2].score)
    rows = [
        [
            f"{SLICE_TITLES[record.slice]}: {record.value}",
            name,
            format_number(record.mpd),
            format_interval(record.mpd_low, record.mpd_high),
            format_number(record.mpd / evaluation.score),
            f"{record.n:,}",
            format_number(record.bias, "+.2f"),
        ]
        for record, name, evaluation in sorted(worst_slices, key=lambda item: -item[0].mpd)
    ]
    header = ["Slice", "Test set", "MPD (%)", "95% interval", "÷ overall MPD", "Rows", "Bias (%)"]
    return _drop_columns(TextTable(header, rows), {"Test set": len(test_sets) == 1})


def format_pairwise_tables(evaluation: Evaluation) -> list[TextTable]:
    """Return the adduct-shift table and the isomer-order table, unless they are empty."""
    tables = _format_adduct_shift_table(evaluation), _format_isomer_table(evaluation)
    return [table for table in tables if table.rows]


def _format_adduct_shift_table(evaluation: Evaluation) -> TextTable:
    shifts = evaluation.adduct_shifts.itertuples(index=False)
    rows = [
        [f"{first} to {second}", f"{count:,}", f"{agreement:.0%}", f"{majority:.0%}", format_number(spearman)]
        for first, second, count, agreement, majority, spearman in shifts
    ]
    return TextTable(
        ["Change of adduct", "Pairs", "Right sign", "If always the usual sign", "Spearman ρ"], rows
    )


def _format_isomer_table(evaluation: Evaluation) -> TextTable:
    rows = [
        [f"{isomer_type}, over {threshold}% apart", f"{pair_count:,}", f"{accuracy:.0%}"]
        for isomer_type, threshold, pair_count, accuracy in evaluation.isomers.itertuples(index=False)
    ]
    return TextTable(["Isomers", "Pairs", "Right order"], rows)


def format_suite_summary(evaluation: Evaluation) -> str:
    """Return the score of the suite or of its task `external`, and the external sets in it; otherwise ""."""
    if not isinstance(evaluation, SuiteEvaluation | ExternalEvaluation):
        return ""
    deviations, parts = evaluation.deviations, evaluation.evaluation_set.parts
    seed_clause = f", ± {deviations['mpd']:.3f} over {evaluation.seeds} seeds" if deviations else ""
    interval = _format_bounds(evaluation.interval or (math.nan, math.nan), ".3f")
    label = "Suite score" if isinstance(evaluation, SuiteEvaluation) else "External score"
    names = [
        name for name in SUITE_TASKS[EXTERNAL].test_sets if name in parts and name in evaluation.test_sets
    ]
    return (
        f"{label}: {evaluation.score:.3f} (95% interval {interval}{seed_clause}). "
        f"The task external is the mean of {', '.join(names)}, without the rows that overlap core."
    )


def format_tasks_table(evaluation: SuiteEvaluation) -> TextTable:
    """Return a table with the MPD of each task of the suite."""
    rows = [
        [name, SUITE_TASKS[name].description, format_number(mpd, ".3f")]
        for name, mpd in evaluation.tasks.items()
    ]
    return TextTable(["Task", "Tests on", "MPD (%)"], rows)


def format_identification_summary(evaluation: Evaluation) -> str:
    """Return two sentences on the isomer identification accuracy, or "" if it is not defined."""
    return "" if evaluation.identification is None else format_identification(evaluation.identification)


def format_identification(identification: Mapping[str, Any]) -> str:
    """Return two sentences on the result of `compute_isomer_identification`."""
    interval = _format_bounds(identification["interval"], ".1%")
    return (
        f"Identification: for {identification['top1']:.1%} ({interval}) of {identification['n']:,} ions with "
        "structural isomers, the measured CCS is nearest to their own prediction. "
        f"Chance is {identification['chance']:.1%}."
    )


def format_uncertainty_table(evaluation: Evaluation) -> TextTable:
    """Return the metrics of the prediction intervals overall, by task and by similarity, if any."""
    subsets = {}
    if uncertainty := evaluation.uncertainty:
        bands = {_SIMILARITY_PREFIX + band: metrics for band, metrics in uncertainty["by_similarity"].items()}
        subsets = {"all": uncertainty, **uncertainty["by_task"], **bands}
    rows = [
        [subset, f"{metrics['n']:,}"]
        + [
            f"{metrics[name]:{spec}} ({_format_bounds(metrics['intervals'][name], spec)})"
            for name, spec in zip(INTERVAL_METRICS, (".1%", ".1f", ".1f"), strict=True)
        ]
        for subset, metrics in subsets.items()
    ]
    return TextTable(
        ["The model's 95% intervals", "Rows", "Coverage", "Width (%)", "Interval score (%)"], rows
    )


def format_comparison_title(pairs: pd.DataFrame) -> str:
    """Return the phrase that names the test set of these rows of `ccsbench.compare`."""
    pair = pairs.iloc[0]
    if pd.isna(pair["edition"]):
        return "On the files' own labels"
    version = f", suite version {pair['suite_version']}" if "suite_version" in pair else ""
    track = ", as the outside-data track scores it" if "track" in pair else ""
    name = f"{pair['edition']}/{pair['split']}"
    return f"On the {pair['fold']} fold of {name} (revision {pair['revision']}{version}){track}"


def format_comparison_table(pairs: pd.DataFrame) -> TextTable:
    """Return the output of `compute_paired_differences` as a table."""
    rows = [
        [
            pair.first,
            pair.second,
            f"{pair.n:,}",
            format_percentage(pair.coverage),
            format_number(pair.mpd_first, ".3f"),
            format_number(pair.mpd_second, ".3f"),
            format_number(pair.difference, "+.3f"),
            format_interval(pair.low, pair.high, "+.3f"),
            format_number(pair.p, ".4f"),
            pair.verdict,
        ]
        for pair in pairs.itertuples()
    ]
    header = ["First", "Second", "Rows", "Coverage", "MPD 1", "MPD 2", "Difference", "95% interval", "p"]
    return TextTable([*header, "The first is"], rows)


def _drop_columns(table: TextTable, should_drop: dict[str, bool]) -> TextTable:
    indices = [index for index, title in enumerate(table.header) if not should_drop.get(title)]
    return TextTable(
        [table.header[index] for index in indices], [[row[index] for index in indices] for row in table.rows]
    )


def _format_bounds(bounds: Sequence[float], spec: str) -> str:
    return format_interval(bounds[0], bounds[1], spec)
