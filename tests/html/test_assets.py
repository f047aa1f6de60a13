import re

import pytest

from ccsbench.html.assets import ASSET_NAMES, read_asset, render_inline_table_assets

TABLE = """<div class="scroll"><table class="sortable">
<thead><tr><th data-type="string">Name</th><th>Rows</th></tr></thead>
<tbody><tr><th>b</th><td>1,200</td></tr><tr><th>c</th><td>–</td></tr><tr><th>a</th><td>90</td></tr></tbody>
</table></div>"""


@pytest.mark.parametrize("is_inline", [True, False])
def test_table_assets_sort_missing_values_last(is_inline, page, tmp_path):
    for name in ASSET_NAMES:
        (tmp_path / name).write_text(read_asset(name), "utf-8")
    head = render_inline_table_assets() if is_inline else '<script src="tables.js"></script>'
    (tmp_path / "page.html").write_text(f'<!doctype html><meta charset="utf-8">{head!s}{TABLE}', "utf-8")
    page.goto((tmp_path / "page.html").as_uri())
    for column, expected in (("Rows", "abc"), ("Rows", "bac"), ("Name", "abc"), ("Name", "cba")):
        page.get_by_role("button", name=column).press("Enter")
        page.locator("tbody", has_text=re.compile(".*".join(expected), re.DOTALL)).wait_for()


def test_escape_plot_text_keeps_markup_as_text(page):
    page.set_content("<div></div>")
    page.add_script_tag(content=read_asset("plots.js"))
    script = "(element, text) => drawPlot(element, [{x: [escapePlotText(text)], y: [1]}], {})"
    page.locator("div").evaluate(script, "<b>x</b> &lt;")
    assert page.locator(".xtick").text_content() == "<b>x</b> &lt;"
