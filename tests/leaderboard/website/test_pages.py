"""The site in a browser, at the widths of a desktop and of a phone."""

import re
import zipfile

import pytest

import ccsbench

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(params=[1280, 390])
def open_page(request, page, site_directory):
    """A function that opens one page of the site, and waits until its tables are sortable."""
    page.set_viewport_size({"width": request.param, "height": 800})
    page.set_default_navigation_timeout(120_000)  # plotly.js loads slowly on a busy machine

    def open_file(filename):
        page.goto((site_directory / filename).as_uri())
        page.wait_for_function("() => !document.querySelector('.sortable:not(.dataTable, details *)')")

    return open_file


def get_entry_links(page):
    return page.locator("table").first.locator("tbody th > a")


def test_front_page_shows_lead_ties_and_shades(open_page, page):
    open_page("index.html")
    first, second, *_ = get_entry_links(page).all_inner_texts()
    assert {first, second} == {"Zeta", "Twin"}
    expect(page.locator(".lead")).to_have_text(re.compile(f"is {first}, .* may be chance.* from {second}."))
    expect(page.locator(".rank")).to_have_text(["1–2 a", "1–2 a", "3", "4"])
    expect(page.locator("[data-entry=zeta] .summary")).to_have_text("A forest.")
    expect(page.locator("[data-entry=ridge] .tags")).to_contain_text("Code")
    expect(page.get_by_text("Disclosure for Twin: Tuned on cv.")).to_be_visible()
    expect(page.locator("[data-entry=ridge] .shaded").first).to_have_css("--shade", "0.00")
    assert page.locator(".shaded[style='--shade: 1.00']").count() >= 5


def test_comparison_shows_difference_in_either_order(open_page, page, site_directory, suite_edition):
    board = site_directory.parent / "board"
    mpds = ccsbench.leaderboard.show("scaffold", edition=suite_edition, board=board).set_index("name")["mpd"]
    difference = f"{mpds['ridge'] - mpds['Zeta']:.3f}"
    open_page("core-scaffold.html")
    result = page.get_by_role("status")
    for first, second, sign in (("ridge", "Zeta", r"\+"), ("Zeta", "ridge", "−")):
        page.get_by_label("First entry").select_option(label=first)
        page.get_by_label("Second entry").select_option(label=second)
        pattern = rf"Zeta is better.* is {sign}{difference} points \(95% interval {sign}\S+ to {sign}"
        expect(result).to_contain_text(re.compile(pattern))
    page.get_by_label("Second entry").select_option(label="Twin")
    expect(result).to_contain_text("They are tied.")
    page.get_by_label("Second entry").press("Z")
    expect(result).to_have_text("Choose two different entries.")


def test_split_page_sorts_and_plots_intervals(open_page, page):
    open_page("core-scaffold.html")
    expect(page.locator(".lead")).to_contain_text(["The leader is Partial", "The only entry is Outside"])
    expect(page.locator("#held")).to_contain_text("Leaky")
    for expected in (["Zeta", "ridge", "Twin"], ["Twin", "ridge", "Zeta"]):
        page.get_by_role("button", name="Parameters").first.press("Enter")
        expect(get_entry_links(page)).to_have_text([*expected, re.compile("."), re.compile(".")])
    for plot, name in ((".interval-plot", "Partial"), (".cost-plot", "Zeta|Twin")):
        page.locator(f"{plot} .trace:last-child .point").first.hover(force=True)
        expect(page.locator(f"{plot} .hovertext")).to_contain_text(re.compile(rf"({name})MPD \d"))
    low, high = page.locator(".interval-plot").evaluate("plot => plot.layout.xaxis.range")
    bounds = [float(text) for text in re.findall(r"[\d.]+", " ".join(get_intervals(page)))]
    assert 0 < low < min(bounds) and max(bounds) < high


def get_intervals(page):
    return page.locator("table").first.locator("td small").all_inner_texts()


def test_test_sets_page_orders_by_suite_score(open_page, page):
    open_page("index.html")
    expected = [*get_entry_links(page).all_inner_texts(), "Partial"]
    page.get_by_role("link", name="All test sets").press("Enter")
    page.wait_for_url("**/test-sets.html")
    expect(get_entry_links(page)).to_have_text(expected)


def test_entry_page_sorts_bands_and_offers_predictions(open_page, page, site_directory):
    open_page("entry-zeta.html")
    page.locator("summary", has_text="core / cv").press("Enter")
    table = page.get_by_role("region", name="Mass (Da)")
    for expected in (["under 200", "200 to 400"], ["200 to 400", "under 200"]):
        table.get_by_role("button", name="Mass (Da)").press("Enter")
        expect(table.locator("tbody th")).to_have_text(expected)
    link = page.get_by_role("link", name="Predictions of Zeta").get_attribute("href")
    expected_content = (site_directory.parent / "board/zeta/core/scaffold.csv").read_bytes()
    with zipfile.ZipFile(site_directory / link) as archive:
        assert archive.read("zeta/core/scaffold.csv") == expected_content


def test_pages_fit_and_keep_markup_as_text(open_page, page, site_directory):
    width, long_entry_page = page.viewport_size["width"], next(site_directory.glob("entry-a_long*")).name
    for filename in ("submit.html", "published.html", "test-sets.html", "index.html", long_entry_page):
        open_page(filename)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, filename
        if width == 1280:
            assert page.locator(".scroll").evaluate_all(
                "all => all.every(e => e.scrollWidth <= e.clientWidth)"
            )
    assert page.title().endswith("_long · CCSBench")
    assert page.inner_text("main").count("<script>document.title='run'</script><img src=x>") == 2


@pytest.mark.parametrize("filename", ["index.html", "entry-zeta.html"])
def test_narrow_table_keeps_names_score_and_focus_visible(filename, page, site_directory):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((site_directory / filename).as_uri())
    table = page.locator("table").first
    score = table.locator("tbody td").first.bounding_box()
    assert score["x"] + score["width"] <= 390
    table.get_by_role("button").last.focus()
    for _ in range(table.get_by_role("button").count() - 1):
        name, focused = table.locator("tbody th").first.bounding_box(), page.locator(":focus").bounding_box()
        assert name["x"] >= 0 and name["x"] + name["width"] <= focused["x"] <= 390
        page.keyboard.press("Shift+Tab")
