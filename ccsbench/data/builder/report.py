"""An edition's report.html: the curation funnel, data distributions and leakage."""

import re

import numpy as np
import pandas as pd
from markupsafe import Markup

from ccsbench.chem.identifiers import MOLECULE_SLICE
from ccsbench.data.curation.curation_row import REJECTION_REASONS
from ccsbench.data.edition.manifest import Manifest
from ccsbench.data.edition.writer import EditionData
from ccsbench.data.splits.leakage import SIMILARITY_BINS
from ccsbench.html.figures import COLOURS, create_axes, render_figure_html
from ccsbench.html.rendering import render_page

MAX_PLOTTED_ADDUCTS = 6
MAX_PLOTTED_POINTS = 6000
MAX_LISTED_ROWS = 200


def render_data_report(edition_data: EditionData, manifest: Manifest) -> str:
    """Render report.html, and return its HTML."""
    records, provenance = edition_data.records, edition_data.provenance
    adduct_counts = records["adduct"].value_counts()
    plotted_adducts = list(adduct_counts.index[:MAX_PLOTTED_ADDUCTS])
    is_external = provenance["source"].isin(set(_list_external_sets(edition_data)))
    source_rows = provenance[~is_external]
    funnel = _compute_funnel(source_rows)
    return render_page(
        "ccsbench.data.builder",
        "report.html",
        manifest=manifest,
        skeletons=records["skeleton"].nunique(),
        funnel=funnel,
        reasons=REJECTION_REASONS,
        sources=_count_statuses(source_rows),
        external=_count_external_outcomes(provenance[is_external]),
        plotted={
            "adducts": len(plotted_adducts),
            "points": min(len(records), MAX_PLOTTED_POINTS),
            "max_ccs": _compute_histogram_limit(records),
            "clipped": int((records["ccs"] > _compute_histogram_limit(records)).sum()),
        },
        disagreements=provenance[provenance["reason"] == "disagrees_with_edition"]
        .head(MAX_LISTED_ROWS)
        .to_dict("records"),
        adducts=adduct_counts.to_dict(),
        classes=records["chemical_class"].value_counts().to_dict(),
        leakage={
            name: split.leakage["test"] for name, split in edition_data.splits.items() if name != "external"
        },
        figures={
            "funnel": _plot_funnel(funnel, len(source_rows)),
            "ccs": _plot_ccs_histogram(records, plotted_adducts),
            "mass": _plot_ccs_against_mass(records, plotted_adducts),
            "coverage": _plot_adduct_coverage(records),
            "similarity": _plot_similarity(edition_data),
        },
    )


def _list_external_sets(edition_data: EditionData) -> list[str]:
    return edition_data.splits["external"].reports if "external" in edition_data.splits else []


def _count_statuses(provenance: pd.DataFrame) -> pd.DataFrame:
    """Count the rows of each status, with a row for each source and one for the total."""
    counts = pd.crosstab(provenance["source"], provenance["status"], margins=True, margins_name="read")
    counts = counts.reindex(columns=["read", "kept", "merged", "rejected"], fill_value=0)
    return counts.rename(index={"read": "Total"})


def _count_external_outcomes(provenance: pd.DataFrame) -> dict[str, dict[str, int]]:
    """Count, for each external set, the rows that are read, rejected for each reason, and scored."""
    outcomes = {}
    for name, rows in provenance.groupby("source", sort=False):
        *rejections, _ = _compute_funnel(rows)
        scored = int((rows["status"] == "kept").sum())
        outcomes[name] = {
            "read": len(rows),
            **{reason: count for reason, count, _ in rejections},
            "scored": scored,
        }
    return outcomes


def _compute_histogram_limit(records: pd.DataFrame) -> float:
    return records["ccs"].quantile(0.999) + 1 if len(records) else 1


def _compute_funnel(provenance: pd.DataFrame) -> list[tuple[str, int, int]]:
    """Return each rejection reason with its row count and the number of rows that remain after it."""
    counts = provenance.loc[provenance["status"] == "rejected", "reason"].value_counts()
    steps = {reason: int(counts[reason]) for reason in REJECTION_REASONS if reason in counts}
    steps["merged"] = int((provenance["status"] == "merged").sum())
    remaining = len(provenance) - np.cumsum(list(steps.values()))
    return list(zip(steps, steps.values(), remaining.tolist(), strict=True))


def _plot_funnel(funnel: list[tuple[str, int, int]], total: int) -> Markup:
    axes = create_axes("Rows left", "", (5.6, 1 + 0.24 * len(funnel)))
    axes.barh(
        ["read", *(f"− {reason}" for reason, _, _ in funnel)],
        [total, *(remaining for _, _, remaining in funnel)],
    )
    axes.invert_yaxis()
    return render_figure_html(axes, "Rows left after each step of curation")


def _plot_ccs_histogram(records: pd.DataFrame, adducts: list[str]) -> Markup:
    axes = create_axes("CCS (Å²)", "Records")
    bins = np.linspace(records["ccs"].min() - 1, _compute_histogram_limit(records), 50)
    for adduct in adducts:
        axes.stairs(
            *np.histogram(records.loc[records["adduct"] == adduct, "ccs"], bins), label=adduct, lw=1.5
        )
    if adducts:
        axes.legend(frameon=False)
    return render_figure_html(axes, "The distribution of CCS for each common adduct")


def _plot_ccs_against_mass(records: pd.DataFrame, adducts: list[str]) -> Markup:
    axes = create_axes("Mass (Da)", "CCS (Å²)")
    sample = records.head(MAX_PLOTTED_POINTS)  # sorted by hashed id, so an unbiased sample
    for adduct in adducts:
        rows = sample[sample["adduct"] == adduct]
        axes.plot(rows["mass"], rows["ccs"], ".", markersize=2, alpha=0.5, label=adduct, rasterized=True)
    if adducts:
        axes.legend(frameon=False, markerscale=5, loc="lower right")
    return render_figure_html(axes, "CCS against mass")


def _plot_adduct_coverage(records: pd.DataFrame) -> Markup:
    molecule_counts = (
        records["inchikey"].str[MOLECULE_SLICE].value_counts().clip(upper=6).value_counts().sort_index()
    )
    axes = create_axes("Adducts measured", "Molecules")
    axes.bar(
        [
            f"{adduct_count}+" if adduct_count == 6 else str(adduct_count)
            for adduct_count in molecule_counts.index
        ],
        molecule_counts,
    )
    return render_figure_html(axes, "How many adducts each molecule was measured as")


def _plot_similarity(edition_data: EditionData) -> Markup:
    axes = create_axes(
        "Count-Tanimoto to the nearest training molecule", "Share of test records up to it", (5.6, 5.2)
    )
    split_names = [name for name in edition_data.splits if not re.fullmatch("external|cv_[1-9]", name)]
    for index, name in enumerate(split_names):
        counts = np.cumsum([0, *edition_data.splits[name].leakage["test"]["similarity"]["histogram"]])
        axes.plot(SIMILARITY_BINS, counts / counts[-1], "-" if index < len(COLOURS) else "--", label=name)
    if split_names:
        axes.legend(frameon=False, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.16))
    return render_figure_html(axes, "Cumulative similarity of each test fold to its training fold")
