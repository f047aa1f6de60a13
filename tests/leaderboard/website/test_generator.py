import html
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

import ccsbench
from ccsbench import leaderboard
from ccsbench.errors import OutputError


def list_files(path):
    return [file for child in path.iterdir() for file in list_files(child)] if path.is_dir() else [path]


def find_published_structures(site_directory, edition):
    """Return the SMILES and InChIKeys of the edition, including its external sets, that the site contains."""
    tables = [edition.records(), edition.fold("external", "test")]
    structures = {value for table in tables for column in ("smiles", "inchikey") for value in table[column]}
    archives = map(zipfile.Path, site_directory.glob("predictions/*.zip"))
    paths = [*site_directory.glob("*.html"), *(path for archive in archives for path in list_files(archive))]
    text = html.unescape(" ".join(path.read_text(encoding="utf-8") for path in paths))
    # SMILES are matched as whole tokens, because a short one occurs by chance in other text.
    tokens = {token.rstrip(".:") for token in re.split(r"""[\s"'<>,;|]+""", text)}
    return structures & (tokens | set(re.findall(r"[A-Z]{14}-[A-Z]{10}-[A-Z]", text)))


def test_site_links_match_pages(site_directory):
    links = {
        link
        for path in site_directory.glob("*.html")
        for link in re.findall(r'<a href="([^"#]+)', path.read_text("utf-8"))
    }
    paths = [*site_directory.glob("*.html"), *site_directory.glob("predictions/*")]
    assert links == {path.relative_to(site_directory).as_posix() for path in paths}


@pytest.mark.slow
def test_site_submit_page_code_runs_as_printed(site_directory, suite_edition, tmp_path):
    """Run each block after the installation and the build, which `suite_edition` replaces."""
    page = (site_directory / "submit.html").read_text("utf-8")
    blocks = re.findall(r'<pre [^>]*data-language="(\w+)">(.*?)</pre>', page, re.DOTALL)
    assert len(blocks) == page.count("<pre") - 1
    environment = os.environ | {
        "CCSBENCH_DATA_DIR": str(suite_edition.folder.parent),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    for language, code in blocks:
        (tmp_path / "script").write_text(html.unescape(code), "utf-8")
        # Windows ignores the PATH of `env` when it looks for a program.
        if not (interpreter := shutil.which(language, path=environment["PATH"])):
            pytest.skip(f"install {language} to run the page's code")
        subprocess.run([interpreter, "script"], cwd=tmp_path, env=environment, check=True)
    rankings = leaderboard.show("suite", edition=suite_edition, board=tmp_path / "leaderboard")
    assert rankings["name"].tolist() == ["My model"]
    assert len(list(tmp_path.glob("runs/exported/*/test.csv"))) == 9


def test_site_publishes_no_structures(site_directory, suite_edition, tmp_path):
    assert find_published_structures(site_directory, suite_edition) == set()
    # Positive control: the search detects a record and an external measurement.
    smiles = suite_edition.records()["smiles"].iloc[-1]
    inchikey = suite_edition.fold("external", "test")["inchikey"].iloc[-1]
    (tmp_path / "page.html").write_text(f'<td id="ion-{inchikey}">{html.escape(smiles)}</td>')
    assert find_published_structures(tmp_path, suite_edition) == {smiles, inchikey}


def test_site_preserves_unrelated_output_directory(leaderboard_paths, make_noisy_predictions, tmp_path):
    ccsbench.submit(make_noisy_predictions(2), "random", name="m", **leaderboard_paths)
    with pytest.raises(OutputError, match="not a leaderboard site"):
        leaderboard.site(leaderboard_paths["board"], raw_dir=tmp_path, **leaderboard_paths)
    assert leaderboard.check(**leaderboard_paths)["status"].tolist() == ["ok"]


@pytest.mark.slow
def test_site_pages_workflow_publishes_suite_ranking(core, raw_dir, cli, browser, tmp_path):
    """Run the workflow's command on three real entries, and serve its upload directory under a subpath."""
    root = Path(__file__).parents[3]
    for name in ("mass", "ridge", "blend"):
        shutil.copytree(root / "leaderboard" / name, tmp_path / "leaderboard" / name)
    shutil.copy(root / "leaderboard/reviewed.txt", tmp_path / "leaderboard")
    shutil.copytree(core.folder, tmp_path / "editions/core")
    steps = yaml.safe_load((root / ".github/workflows/pages.yml").read_text("utf-8"))["jobs"]["build"][
        "steps"
    ]
    (command,) = (step["run"] for step in steps if "leaderboard site" in step.get("run", ""))
    (upload_path,) = (step["with"]["path"] for step in steps if "upload-pages" in step.get("uses", ""))
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        server_url = f"http://127.0.0.1:{server.server_port}"
        env = {
            "GITHUB_SERVER_URL": server_url,
            "GITHUB_REPOSITORY": "lab/fork",
            "CCSBENCH_RAW_DIR": str(raw_dir),
        }
        cli(*shlex.split(command)[1:], env=env | {"CCSBENCH_DATA_DIR": "editions"})
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto(f"{server_url}/{upload_path}/")
        rows = page.locator(".sortable tbody tr")
        assert rows.locator("th > a").all_inner_texts() == ["blend", "ridge", "mass"]
        assert rows.last.locator(".rank").inner_text().strip() == "3"
        interval = rows.first.locator("td small").bounding_box()
        assert interval["x"] + interval["width"] <= 390
        page.get_by_role("link", name="How to submit").click()
        assert (
            page.get_by_role("link", name="docs/suite.md")
            .get_attribute("href")
            .startswith(f"{server_url}/lab/fork/")
        )
        page.close()
        server.shutdown()
    assert find_published_structures(tmp_path / upload_path, core) == set()
