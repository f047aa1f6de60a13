"""The guards and the files of `ccsbench serve`, as a real server on loopback."""

import time

import psutil
import requests

from ccsbench.web.forms import MAX_UPLOAD_BYTES


def post_request(server, path, **options):
    return requests.post(f"{server.address}api/{path}", **options)


def get_job(server, job_id, path=""):
    return requests.get(f"{server.address}api/jobs/{job_id}{path}")


def run_task(server, task, **fields):
    job_id = post_request(server, f"tasks/{task}", data=fields).json()["id"]
    while not (status := get_job(server, job_id).json())["is_finished"]:
        continue
    return status["error"] or get_job(server, job_id, "/result").json()["view"]["summary"]


def upload_file(server, filename, content):
    return post_request(server, "uploads", params={"filename": filename}, data=content)


def list_temporary_files(server):
    return list((server.directory / "temporary").rglob("*.*"))


def test_serve_restricts_address_host_and_origin(server):
    connections = server.net_connections()
    assert [item.laddr.ip for item in connections if item.status == "LISTEN"] == ["127.0.0.1"]
    assert requests.get(server.address, headers={"Host": "other.example"}).status_code == 403
    for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
        assert (
            post_request(server, "tasks/search", data={"query": "x"}, headers={"Origin": origin}).status_code
            == 403
        )


def test_serve_never_reads_fields_as_paths(server):
    (server.directory / "private.csv").write_text("smiles,name,mz\nCCO,private,47.05\n")
    for text in ("private.csv", str(server.directory / "private.csv")):
        assert run_task(server, "predict", structures=text).startswith("Predicted 0 ions")
        assert "pasted table of features has no m/z column" in run_task(server, "annotate", features=text)
    upload_id = upload_file(server, "../../kept.csv", "smiles\nCCCCCCO\n").json()["id"]
    assert run_task(server, "predict", structures_upload=upload_id) == "Predicted 3 ions."
    assert not list(server.directory.rglob("kept*")) and not list_temporary_files(server)


def test_serve_rejects_invalid_uploads_and_identifiers(server):
    response = upload_file(server, "large.csv", b"C" * (MAX_UPLOAD_BYTES + 1))
    assert response.status_code == 413 and "20 MB" in response.text
    assert "unsupported file type" in upload_file(server, "archive.zip", "x").text
    assert (
        "choose it again" in post_request(server, "tasks/predict", data={"structures_upload": "unknown"}).text
    )
    assert "60 minutes" in get_job(server, "unknown").text
    assert post_request(server, "molecule/measurements", data={"smiles": "C1CC"}).status_code == 400


def test_serve_leaves_nothing_when_killed(server, long_input):
    job_id = post_request(server, "tasks/predict", data={"structures": long_input}).json()["id"]
    while not list_temporary_files(server):
        assert not get_job(server, job_id).json()["is_finished"]
    workers = server.children(recursive=True)
    server.kill()
    deadline = time.monotonic() + 60
    while any(map(is_running, workers)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not any(map(is_running, workers)) and not list((server.directory / "temporary").iterdir())


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
