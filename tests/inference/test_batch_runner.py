import socket
import subprocess
import sys

import pandas as pd
import psutil
import pytest

import ccsbench
from ccsbench.errors import (
    CCSBenchError,
    InputError,
    OutputError,
)
from ccsbench.inference import batch_runner
from ccsbench.inference.batch_runner import open_work_directory
from ccsbench.inference.output_columns import PredictionChunk
from ccsbench.inference.predict import PredictionJob, predict_file
from ccsbench.inference.predictor import Predictor, create_predictor
from ccsbench.io import structure_files

KILL_IN_FOURTH_CHUNK_SCRIPT = """
import os, sys
from ccsbench.io import structure_files
from ccsbench.inference import predict
structure_files.CHUNK_ROWS = 5
to_frame = predict.PredictionChunk.to_frame
predict.PredictionChunk.to_frame = lambda chunk: os._exit(9) if chunk.ions.index[0] > 16 else to_frame(chunk)
predict.predict_file(sys.argv[1], sys.argv[2], model=sys.argv[3], workers=1)
"""


@pytest.fixture
def source(tmp_path, monkeypatch):
    """An input file that is read as eight chunks."""
    monkeypatch.setattr(structure_files, "CHUNK_ROWS", 5)
    (tmp_path / "in.csv").write_text("smiles\n" + "".join("C" * n + "O\n" for n in range(1, 41)))
    return tmp_path / "in.csv"


@pytest.mark.slow
def test_predict_file_resumes_unchanged_chunks_after_kill(source, mass_model, tmp_path, monkeypatch):
    output_path = tmp_path / "out.csv"
    output_path.write_text("an earlier result")
    process = subprocess.run(
        [sys.executable, "-c", KILL_IN_FOURTH_CHUNK_SCRIPT, source, output_path, mass_model]
    )
    assert process.returncode == 9  # `os._exit` skips all cleanup, as a kill does
    assert output_path.read_text("utf-8") == "an earlier result"

    source.write_text(source.read_text("utf-8").replace("\nCO\n", "\nCN\n"))
    predict_file(source, tmp_path / "expected.csv", model=mass_model, workers=1)
    calls, original_call = [], Predictor.__call__
    monkeypatch.setattr(
        Predictor, "__call__", lambda self, rows: calls.append(rows) or original_call(self, rows)
    )
    predict_file(source, output_path, model=mass_model, workers=1)
    assert [rows.index[0] for rows in calls] == [2, 22, 27, 32, 37]
    assert output_path.read_text("utf-8") == (tmp_path / "expected.csv").read_text("utf-8")
    assert {path.name for path in tmp_path.iterdir()} == {"in.csv", "out.csv", "expected.csv"}


@pytest.mark.parametrize("kept_byte_count", [0, 100])
def test_predict_file_recomputes_damaged_checkpoint(
    source, mass_model, tmp_path, monkeypatch, kept_byte_count
):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(PredictionChunk, "to_frame", interrupt)
        predict_file(source, tmp_path / "out.csv", model=mass_model, workers=1)
    (checkpoint,) = (tmp_path / ".out.csv.unfinished").glob("*.parquet")
    checkpoint.write_bytes(checkpoint.read_bytes()[:kept_byte_count])
    assert predict_file(source, tmp_path / "out.csv", model=mass_model, workers=1)["ions"] == 120


def test_open_work_directory_excludes_concurrent_writer(source, mass_model, tmp_path):
    with open_work_directory(tmp_path / "out.csv"), pytest.raises(OutputError, match="Another process"):
        predict_file(source, tmp_path / "out.csv", model=mass_model)


def test_iter_chunk_batches_bounds_read_ahead(source, mass_model, monkeypatch):
    monkeypatch.setattr(batch_runner, "CHUNKS_PER_WORKER", 3)
    source.write_text(source.read_text("utf-8") + "CCO,a stray cell\n")
    chunks = PredictionJob(create_predictor(mass_model), workers=1).iter_chunks(source)
    assert len(next(chunks).ions) == 15
    with pytest.raises(InputError, match="row 42"):
        list(chunks)


@pytest.mark.slow
def test_predict_on_cluster_survives_worker_loss(source, mass_model):
    distributed = pytest.importorskip("distributed")
    expected = ccsbench.predict(source, model=mass_model, workers=1)
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster:
        target_worker = cluster.workers[0]
        killed_pids = []

        class KillOneWorker(distributed.SchedulerPlugin):
            def transition(self, key, start, finish, *args, worker=None, **kwargs):
                if finish == "memory" and worker == target_worker.worker_address and not killed_pids:
                    killed_pids.append(target_worker.pid)  # it holds a result, and has tasks left
                    psutil.Process(target_worker.pid).kill()

        cluster.scheduler.add_plugin(KillOneWorker())
        result = ccsbench.predict(source, model=mass_model, scheduler=cluster.scheduler_address)
    assert killed_pids
    pd.testing.assert_frame_equal(result, expected)


def test_predict_rejects_unreachable_scheduler(mass_model, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("ccsbench.utils.dask_backend.CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved_socket, pytest.raises(CCSBenchError, match="Cannot reach"):
        reserved_socket.bind(("127.0.0.1", 0))  # reserved, and not listening
        ccsbench.predict(
            "CCO", model=mass_model, scheduler=f"tcp://127.0.0.1:{reserved_socket.getsockname()[1]}"
        )
