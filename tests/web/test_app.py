"""The page of `ccsbench serve` in a real browser."""

import io
import re
import zipfile

import pandas as pd
import pytest

import ccsbench

expect = pytest.importorskip("playwright.sync_api").expect

TIMEOUT_MILLISECONDS = 120_000
MARKUP = "<img src=x onerror=alert(1)>&amp;"
AMINES = [f"{'C' * length}N" for length in range(6, 36)]
at_both_widths = pytest.mark.parametrize("page", [1280, 390], indirect=True)


@pytest.fixture(scope="module")
def context(browser, server):
    """Return one browser context, so that the pages share the cached scripts."""
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    yield browser.new_context(base_url=server.address)
    expect.set_options(timeout=None)


@pytest.fixture
def page(request, context, server):
    """A page that fails the test on a script error, an outside request or a horizontal overflow."""
    page, problems, width = context.new_page(), [], getattr(request, "param", 1280)
    page.set_viewport_size({"width": width, "height": 800})
    page.set_default_timeout(TIMEOUT_MILLISECONDS)
    local_prefixes = (server.address, "data:", "blob:")
    page.on("request", lambda item: item.url.startswith(local_prefixes) or problems.append(item.url))
    page.on("console", lambda message: "Security Policy" in message.text and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog))
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()
    assert problems == []


def find(page, selector):
    return page.locator(f"section:visible {selector}")


def submit_form(page, **fields):
    for name, value in fields.items():
        find(page, f"[name={name}]").fill(value)
    previous_url = page.url
    find(page, ".primary").press("Enter")
    page.wait_for_url(lambda url: url != previous_url)
    find(page, ":is(.summary, .error:not(:empty))").wait_for()


def choose_file(page, field_name, filename, text):
    upload = {"name": filename, "mimeType": "text/plain", "buffer": text.encode()}
    find(page, f"[data-name={field_name}] [type=file]").set_input_files(upload)
    expect(find(page, f"[data-name={field_name}] .chosen-file strong")).to_have_text(filename)


def read_table(page):
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    header, *rows = find(page, "table tr").evaluate_all(script)
    return pd.DataFrame(rows, columns=header)


def download_result(page):
    with page.expect_download() as download_info:
        find(page, ".download").press("Enter")
    return download_info.value.suggested_filename, io.BytesIO(download_info.value.path().read_bytes())


@at_both_widths
def test_search_shows_details_from_url(page, sample):
    hits = ccsbench.search("PC 34:1", edition=sample)
    page.goto("/?query=PC+34%3A1")
    expect(find(page, ".neighbour")).to_have_count(3)
    expect(find(page, "[name=query]")).to_have_value("PC 34:1")
    assert "sample" in page.inner_text("#loaded-data")
    assert read_table(page)["CCS"].tolist() == [f"{ccs:.1f}" for ccs in hits["ccs"][:12]]
    citation_url = find(page, ".peak[open] a").first.get_attribute("href")
    assert citation_url in hits["measurements"][0][0]["citation"]
    image = find(page, ".structure img")
    find(page, ".structure button").press("Enter")
    assert page.locator("dialog img").bounding_box()["width"] > image.bounding_box()["width"]
    page.keyboard.press("Escape")
    filename, content = download_result(page)
    assert filename == "PC_34_1_measured.csv" and pd.read_csv(content)["ccs"].tolist() == hits["ccs"].tolist()


@at_both_widths
def test_result_table_sorts_filters_and_selects(page):
    page.goto("/predict")
    lines = [f"{smiles} amine {len(smiles) - 1}" for smiles in AMINES]
    submit_form(page, structures="\n".join([*lines, f"C1CC {MARKUP}"]), adducts="[M + H]+")
    expect(find(page, ".summary")).to_have_text("Predicted 30 ions, and refused 1.")
    expected = ccsbench.predict(AMINES[0], "[M+H]+", measured=False).iloc[0]
    assert read_table(page)["95% interval"][0] == f"{expected['ccs_low']:.1f} – {expected['ccs_high']:.1f}"

    find(page, "tr[aria-current]").press("End")
    expect(find(page, ".details h3")).to_have_text(f"{MARKUP} [M+H]+")
    page.keyboard.press("ArrowUp")
    expect(find(page, "tr:focus")).to_contain_text("amine 35")
    expect(find(page, ".structure img")).to_have_attribute("alt", AMINES[-1])

    for _ in range(2):
        page.get_by_role("button", name="m/z:").press("Enter")
        page.wait_for_timeout(100)
    expect(find(page, "tbody tr").first).to_contain_text("amine 35")
    find(page, ".status-filter").select_option("refused")
    assert read_table(page)["Compound"].tolist() == [MARKUP]
    find(page, ".status-filter").select_option("")
    find(page, ".text-filter").fill("Amine 2")
    find(page, "[name=structures]").fill("CCO")  # the download ignores the form
    expected_names = [f"amine {length}" for length in range(29, 19, -1)]
    assert pd.read_csv(download_result(page)[1])["name"].tolist() == expected_names

    find(page, ".plot").scroll_into_view_if_needed()
    points = find(page, ".scatterlayer .point")
    expect(points).to_have_count(10)
    points.first.hover(force=True)
    expect(find(page, ".hovertext")).to_contain_text("amine 20")
    points.first.click(force=True)
    expect(find(page, "tr[aria-current]")).to_contain_text("amine 20")


@at_both_widths
def test_annotate_explains_ranks_and_lists_unreadable(page):
    page.goto("/annotate")
    choose_file(page, "features", "run 1.csv", "name,mz,ccs,rt,adduct\npeak A,158.1906,150,4.0,[M+H]+\n")
    candidates = """name,smiles,adduct,ccs,rt
        late,CCCCCCCCCCN,[M+H]+,149.4,4.4
        early,CCCCCCCCCNC,[M+H]+,148.5,3.95
        broken,no such name,,,"""
    submit_form(page, candidates=candidates, ccs_tolerance="5%")
    table = read_table(page)[:2]
    assert table[["Feature", "RT (min)", "Candidate", "ΔCCS (%)", "ΔRT (min)"]].to_numpy().tolist() == [
        ["peak A", "4.00", "early", "+1.0", "+0.05"],
        ["peak A", "4.00", "late", "+0.4", "−0.40"],
    ]
    assert table["Score"].astype(float).is_monotonic_decreasing and table["Δm/z (ppm)"][0].startswith("+")
    find(page, ".status-filter").select_option("match")
    find(page, ".rank-filter").press("Space")
    assert read_table(page)["Candidate"].tolist() == ["early"]
    expect(find(page, ".unreadable li")).to_have_text(re.compile(r"Row 4 \(broken\).*give a SMILES$"))
    assert download_result(page)[0] == "run_1_annotated.csv"


@at_both_widths
def test_navigation_keeps_input_and_result(page):
    page.goto("/predict")
    submit_form(page, structures="CCCCCCCCN first")
    find(page, "[name=structures]").fill("CCCCCCCCCN second")
    choose_file(page, "structures", "names.txt", "hippuric acid\ncaffeine\n")
    expect(find(page, "[name=structures]")).to_be_hidden()
    page.reload()
    expect(find(page, "tbody")).to_contain_text("first")
    submit_form(page)
    expect(find(page, ".summary")).to_have_text("Predicted 6 ions.")
    page.get_by_role("link", name="Search").press("Enter")
    find(page, "[name=query]").fill("unsent")
    page.get_by_role("link", name="Predict").press("Enter")
    expect(find(page, "tbody")).to_contain_text("hippuric acid")
    page.get_by_role("button", name="Remove").press("Enter")
    expect(find(page, "[name=structures]:focus")).to_have_value("CCCCCCCCCN second")
    page.go_back()
    expect(find(page, "[name=query]")).to_have_value("unsent")
    page.go_back()
    page.go_back()
    expect(find(page, "tbody")).to_contain_text("first")
    expect(find(page, "[name=structures]")).to_have_value("CCCCCCCCN first")


def test_predict_accepts_own_output_and_exports_library(page):
    page.goto("/predict")
    page.get_by_role("button", name="drugs").click()
    find(page, ".summary").wait_for()
    expected = read_table(page)
    for _ in range(2):
        submit_form(page, structures=download_result(page)[1].read().decode())
        assert read_table(page).equals(expected)
    find(page, ".export-format").select_option("msp")
    filename, content = download_result(page)
    assert filename == "structures_predicted_msp.zip"
    assert b"caffeine" in zipfile.ZipFile(content).read("structures_predicted_msp_positive.msp")


def test_errors_name_files_and_fields(page):
    page.goto("/annotate")
    choose_file(page, "features", "run 1.csv", "mz,ccs\n195.09,140\n")
    submit_form(page)
    expect(find(page, ".error")).to_have_text(re.compile("run 1.csv, row 2.*set “Polarity” to positive"))


def test_app_works_without_edition(page, server, request):
    moved_directory = (server.directory / "editions").rename(server.directory / "moved")
    request.addfinalizer(lambda: moved_directory.rename(server.directory / "editions"))
    page.goto("/")
    expect(find(page, "form .warning")).to_contain_text("ccsbench build --edition full")
    for task, example in (("Predict", "lipids"), ("Annotate", "synthetic features")):
        page.get_by_role("link", name=task).click()
        page.get_by_role("button", name=example).click()
        expect(find(page, ".structure img")).to_be_visible()


def test_long_job_shows_progress_and_cancels(page, long_input):
    page.goto("/predict")
    choose_file(page, "structures", "long.smi", long_input)
    find(page, ".primary").click()
    expect(find(page, ".job-progress")).to_contain_text("of 59,200")
    page.get_by_role("link", name="Search").click()
    submit_form(page, query="PC 34:1")
    expect(find(page, ".summary")).to_contain_text("Found")
    page.get_by_role("link", name="Predict").click()
    page.get_by_role("button", name="Cancel").press("Enter")
    expect(find(page, ".error")).to_have_text("The job was cancelled.")
