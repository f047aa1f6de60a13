import hashlib
import socket
import time

import pytest

from ccsbench.data.builder.edition_specs import EDITIONS
from ccsbench.data.sources.catalogue import (
    RawFile,
    download_raw_files,
    fetch_raw_files,
    list_raw_files,
    load_source_catalogue,
    read_source,
)
from ccsbench.errors import DownloadError, InputError, NotFoundError

CONTENT = b"smiles,ccs\nC,1\n"


def make_raw_files(url):
    return [RawFile("studies/a.csv", hashlib.sha256(CONTENT).hexdigest(), f"{url}/a.csv")]


def test_download_raw_files_skips_intact_files(start_server, tmp_path):
    requests = []
    raw_files = make_raw_files(start_server(lambda path, _: requests.append(path) or (200, CONTENT)))
    download_raw_files(raw_files, tmp_path)
    download_raw_files(raw_files, tmp_path)
    assert len(requests) == 1
    (tmp_path / "studies/a.csv").write_bytes(CONTENT[:5])
    assert (download_raw_files(raw_files, tmp_path) / "studies/a.csv").read_bytes() == CONTENT


@pytest.mark.parametrize(("response", "message"), [((200, CONTENT[:5]), "SHA-256"), ((404, b""), "HTTP 404")])
def test_download_raw_files_discards_failed_download(start_server, tmp_path, response, message):
    with pytest.raises(DownloadError, match=message):
        download_raw_files(make_raw_files(start_server(lambda *_: response)), tmp_path)
    assert not list((tmp_path / "studies").iterdir())


def test_download_raw_files_honours_retry_after(start_server, tmp_path):
    responses, times = [(429, b"", {"Retry-After": 1}), (200, CONTENT)], []
    download_raw_files(
        make_raw_files(start_server(lambda *_: times.append(time.monotonic()) or responses.pop(0))), tmp_path
    )
    assert times[1] - times[0] >= 1


def test_download_raw_files_reports_server_error(start_server, tmp_path):
    with pytest.raises(DownloadError, match=r"HTTP 503.*again later"):
        download_raw_files(make_raw_files(start_server(lambda *_: (503, b""))), tmp_path)


@pytest.mark.slow
def test_build_retries_unreliable_server(start_server, raw_dir, cli, tmp_path):
    requested_paths = []

    def make_response(path, _):
        content = (raw_dir / path.lstrip("/")).read_bytes()
        faults = [(429, b""), (502, b""), (200, content[:100], {"Content-Length": len(content)})]
        requested_paths.append(path)
        return faults[len(set(requested_paths)) % 3] if requested_paths.count(path) == 1 else (200, content)

    env = {"CCSBENCH_MIRROR_URL": start_server(make_response), "CCSBENCH_CACHE_DIR": str(tmp_path / "cache")}
    assert "(official)" in cli("build", "--data-dir", "data", env=env).stdout
    assert len(requested_paths) == 2 * len(set(requested_paths)) == 84


def test_download_error_lists_offline_options(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(DownloadError, match=r"raw_dir.*ccsbench demo"):
            download_raw_files(make_raw_files(f"http://127.0.0.1:{closed.getsockname()[1]}"), tmp_path)


def test_fetch_raw_files_verifies_local_files(tmp_path):
    with pytest.raises(NotFoundError, match="compendium"):
        fetch_raw_files(["compendium"], tmp_path)
    (tmp_path / "compendium.csv").write_bytes(CONTENT)
    with pytest.raises(InputError, match=r"compendium\.csv is truncated"):
        fetch_raw_files(["compendium"], tmp_path)
    assert fetch_raw_files(["compendium"], tmp_path, verify=False) == tmp_path


def test_load_source_catalogue_covers_editions_with_pinned_urls():
    used_sources = {
        name for edition in EDITIONS.values() for name in (*edition.sources, *edition.external_sets)
    }
    assert used_sources <= set(load_source_catalogue())
    assert all(len(raw.url.split("/")[5]) == 40 for raw in list_raw_files(load_source_catalogue()))


@pytest.mark.slow
def test_read_source_row_counts(raw_dir):
    expected_counts = {
        "ccsbase": 16_123,
        "allccs": 6_777,
        "compendium": 3_728,
        "metlin_lipids": 2_173,
        "metlin": 58_033,
    }
    expected_counts |= {"graphccs": 12_775, "sigmaccs": 5_597, "ts1": 1_737, "ts2": 68, "gpcl": 20}
    expected_counts |= {"ccsbase2": 15_522, "food_contact": 1_038}
    rows = {name: read_source(name, fetch_raw_files([name], raw_dir)) for name in expected_counts}
    assert {name: len(source_rows) for name, source_rows in rows.items()} == expected_counts
    assert 0.85 < sum(bool(row.study) for row in rows["ccsbase"]) / expected_counts["ccsbase"] < 0.95
