import os
import re

import numpy as np
import pytest

import ccsbench
from ccsbench.data.suite import list_training_splits
from ccsbench.errors import CCSBenchError


def test_write_report_is_self_contained_and_escaped(sample, predictions, tmp_path):
    markup = "&amp;x" if os.name == "nt" else "<img src=x>"  # Windows has no angle brackets in file names
    path, report = tmp_path / f"{markup}.csv", tmp_path / "report.html"
    predictions.to_csv(path)
    result = ccsbench.evaluate(path, "random", edition=sample, report=report)
    page = report.read_text(encoding="utf-8")
    assert f"{result.metrics['mpd']:.4f}" in page
    assert result.rows.nlargest(1, "percent_difference")["id"].item() in page
    assert "(95% interval " in page
    assert markup not in page
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    with pytest.raises(CCSBenchError, match="also an input"):
        ccsbench.evaluate(path, "random", edition=sample, report=path)


@pytest.fixture
def suite_report(suite_edition, tmp_path):
    """The report on a suite whose [M+Na]+ ions are predicted 10% too high."""
    for split in list_training_splits(suite_edition, "suite"):
        ions = suite_edition.fold(split, "test").drop_duplicates("id")
        factors = np.random.default_rng(0).normal(1, 0.02, len(ions)) + 0.1 * (ions["adduct"] == "[M+Na]+")
        (tmp_path / "runs" / split).mkdir(parents=True)
        table = ions[["id"]].assign(ccs_pred=ions["ccs"] * factors)
        table.to_csv(tmp_path / "runs" / split / "predictions.csv", index=False)
    ccsbench.evaluate(tmp_path / "runs", "suite", edition=suite_edition, report=tmp_path / "report.html")
    return tmp_path / "report.html"


@pytest.mark.slow
def test_write_report_starts_short_with_worst_slices(suite_report, page):
    expect = pytest.importorskip("playwright.sync_api").expect
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(suite_report.as_uri())
        expect(page.locator("h2").first).to_have_text("Worst slices")
        expect(page.locator("tbody th").first).to_have_text("Adduct: [M+Na]+")
        assert page.evaluate("document.documentElement.scrollHeight") < 4000
        page.get_by_label("Contents").get_by_role("link", name="cv", exact=True).press("Enter")
        expect(page.locator("#cv-scores")).to_be_in_viewport()
        table = page.get_by_role("region", name="Adduct", exact=True)
        for row_index in (-1, 0):
            table.get_by_role("button", name="MPD (%)").press("Enter")
            expect(table.locator("tbody th").nth(row_index)).to_have_text("[M+Na]+")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
