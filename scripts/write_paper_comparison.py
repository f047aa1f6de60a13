"""Rewrite the table in docs/results.md that sets the entries on `paper` beside the GRACE paper's scores.

Run it in a clone, with paper built, after any change to those entries.
"""

import re
from pathlib import Path

import ccsbench
from ccsbench.evaluation.report.text import TextTable
from ccsbench.leaderboard.formatting import format_score, render_markdown_table
from ccsbench.leaderboard.published_results import get_paper_results
from ccsbench.utils.files import write_text

PAGE = Path("docs/results.md")
TABLE_PATTERN = re.compile(r"(?<=<!-- paper:start -->\n).*(?=<!-- paper:end -->)", re.DOTALL)
SPLITS = ["random", "scaffold", "adduct_sensitive", "ts1", "ts2", "gpcl"]


def format_row(name: str, scores) -> list[str]:
    cells = {row.split: format_score(row.mpd, row.deviation) for row in scores.itertuples()}
    return [name, *(cells.get(split, "–") for split in SPLITS)]


def main() -> None:
    entries, rows = ccsbench.leaderboard.show(edition="paper"), []
    for model, published_scores in get_paper_results().groupby("name", sort=False):
        rows.append(format_row(f"{model}, in the paper", published_scores))
        own_entries = entries[entries["name"].str.split().str[0] == model.lower()]
        rows += [format_row(name, scores) for name, scores in own_entries.groupby("name")]
    table = render_markdown_table(TextTable(["Entry", *SPLITS], rows))
    write_text(PAGE, TABLE_PATTERN.sub(lambda _: table + "\n", PAGE.read_text(encoding="utf-8")))


if __name__ == "__main__":
    main()
