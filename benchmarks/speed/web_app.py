"""Time the page of `ccsbench serve`: searches during a long job, and then that job's 20,000-row result.

Requires `full`, Playwright and Chromium. Browser actions are also given in CPU seconds of the page's main
thread, and searches in CPU seconds of the server's processes, which other load on the machine affects less.
"""

import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from itertools import islice

import psutil
from playwright.sync_api import Page, sync_playwright
from timing import CCSBENCH

from ccsbench_baselines.neural.pretraining_data import iter_zinc_smiles

ROW_COUNT = 20_000
QUERIES = ("captopril", "glucose", "C8H10N4O2", "PC 34:1", "CC(=O)Nc1ccc(O)cc1")
TIME_SEARCH = """() => new Promise(resolve => {
  const [output, startTime] = [document.querySelector("#search .output"), performance.now()];
  const handleChange = () => output.firstChild && resolve((performance.now() - startTime) / 1000);
  new MutationObserver(handleChange).observe(output, { childList: true });
  document.querySelector("#search form").requestSubmit();
})"""
WAIT_FOR_PAINT = "() => new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)))"


def print_row(description: str, wall_seconds: float, cpu_seconds: float) -> None:
    print(f"| {description} | {wall_seconds:.2f} | {cpu_seconds:.2f} |", flush=True)


def measure_search(page: Page, query: str, processes: list[psutil.Process]) -> tuple[float, float]:
    """Return the wall time from submission to the shown result, and the CPU time of `processes` meanwhile."""

    def get_cpu_seconds() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    page.fill("[name=query]", query)
    start_cpu_seconds = get_cpu_seconds()
    timings = page.evaluate(TIME_SEARCH), get_cpu_seconds() - start_cpu_seconds
    page.wait_for_selector("#search .neighbour")
    return timings


def print_action_time(page: Page, description: str, action: Callable[[], object]) -> None:
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    start_time = time.perf_counter()
    action()
    page.evaluate(WAIT_FOR_PAINT)
    metrics = {item["name"]: item["value"] for item in session.send("Performance.getMetrics")["metrics"]}
    print_row(description, time.perf_counter() - start_time, metrics["TaskDuration"])
    session.detach()


def measure_searches_during_job(page: Page, server: psutil.Process) -> None:
    """Start the long job, and print the time of the searches that answer while it runs."""
    measure_search(page, "caffeine", [])  # waits until the workers have started
    page.click("nav [data-task=predict]")
    smiles_lines = "\n".join(islice(iter_zinc_smiles(), ROW_COUNT))
    upload = {"name": "zinc.smi", "mimeType": "text/plain", "buffer": smiles_lines.encode()}
    page.set_input_files("#predict [type=file]", upload)
    page.fill("#predict [name=adducts]", "[M+H]+")
    page.click("#predict .primary")
    page.wait_for_selector("#predict progress[value]:not([value='0'])")
    page.click("nav [data-task=search]")
    # The job's worker is the one with child processes.
    processes = [server, *(child for child in server.children() if not child.children())]
    wall_times, cpu_times = zip(*(measure_search(page, query, processes) for query in QUERIES), strict=True)
    if page.locator("#predict .summary").count():
        raise SystemExit("The job ended before the searches did.")
    for description, aggregate in (("median", statistics.median), ("slowest", max)):
        print_row(f"Search during the job, {description}", aggregate(wall_times), aggregate(cpu_times))


def measure_large_result(page: Page) -> None:
    def sort_rows() -> None:
        page.click("#predict th:has-text('Predicted CCS')")
        page.wait_for_selector("#predict th[aria-sort]")

    def draw_plot() -> None:
        page.locator("#predict .plot").scroll_into_view_if_needed()
        page.wait_for_selector("#predict .scatterlayer .point")

    def open_query(query: str) -> None:
        page.evaluate(
            "query => { history.pushState(null, '', query); dispatchEvent(new Event('popstate')) }", query
        )
        page.wait_for_selector("#predict .summary", state="visible" if "job" in query else "detached")

    page.click("nav [data-task=predict]")
    page.wait_for_selector(f"#predict .download:text('{ROW_COUNT:,} rows')")
    result_url = page.url
    open_query("/predict")
    actions = {
        "Load and show the result": lambda: open_query(result_url),
        "Sort by CCS": sort_rows,
        "Filter by text": lambda: page.fill("#predict .text-filter", "c1ccccc1"),
        "Clear the filter": lambda: page.fill("#predict .text-filter", ""),
        "Select the last row": lambda: page.press("#predict tbody tr[tabindex='0']", "End"),
        "Draw the plot": draw_plot,
    }
    for description, action in actions.items():
        print_action_time(page, description, action)


def main() -> None:
    command = [*CCSBENCH, "serve", "--port", "0", "--edition", "full"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
            )
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            page.set_default_timeout(900_000)
            page.goto(re.search(r"http\S+", server.stdout.readline())[0])
            print("| Action | Wall time, s | CPU time, s |\n|---|--:|--:|")
            measure_searches_during_job(page, server)
            measure_large_result(page)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
