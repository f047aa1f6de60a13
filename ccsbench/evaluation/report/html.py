"""Write an evaluation as one self-contained HTML page."""

from typing import Any

from ccsbench.evaluation.report import plots, text
from ccsbench.evaluation.results import Evaluation
from ccsbench.html.assets import render_inline_table_assets
from ccsbench.html.figures import render_figure_html, render_molecule_html
from ccsbench.html.rendering import render_page
from ccsbench.utils.files import PathLike, write_text

WORST_PREDICTION_COUNT = 12


def write_report(evaluation: Evaluation, source_name: str, path: PathLike) -> None:
    """Write the HTML report to `path`, with the worst slices first, then one section per test set."""
    test_sets = evaluation.test_sets or {"": evaluation}
    page = render_page(
        "ccsbench.evaluation.report",
        "report.html",
        source_name=source_name,
        evaluation=evaluation,
        sections=[_build_section(title, test_set) for title, test_set in test_sets.items()],
        worst_slices=text.format_worst_slices_table(test_sets),
        table_assets=render_inline_table_assets(),
        text=text,
    )
    write_text(path, page)


def _build_section(title: str, evaluation: Evaluation) -> dict[str, Any]:
    figures = [
        render_figure_html(figure.axes, figure.description)
        for figure in plots.create_report_figures(evaluation)
    ]
    sorted_rows = evaluation.rows.sort_values("percent_difference", ascending=False).drop_duplicates("id")
    return {
        "title": title,
        "evaluation": evaluation,
        "figures": figures,
        "worst_rows": [
            row | {"image": render_molecule_html(row["smiles"]) if isinstance(row["inchikey"], str) else None}
            for row in sorted_rows.head(WORST_PREDICTION_COUNT).to_dict("records")
        ],
    }
