import os
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import pytest

from ccsbench.web.jobs import Job, WorkerPool
from ccsbench.web.store import MAX_STORE_BYTES, ExpiringStore

TIMEOUT = 60
SLEEP_FOREVER = partial(time.sleep, 3600)


@pytest.fixture
def create_pool():
    pools = []
    yield lambda max_workers: pools.append(WorkerPool(max_workers, os.getpid)) or pools[-1]
    for pool in pools:
        pool.close()


def submit_job(pool, function, abandon_timeout=TIMEOUT):
    pool.submit(job := Job(function, abandon_timeout))
    return job


def run_job(pool, function):
    return submit_job(pool, function).wait(TIMEOUT)


def test_worker_pool_runs_jobs_concurrently():
    with closing(WorkerPool(2, os.getpid)) as pool:
        long_job = submit_job(pool, SLEEP_FOREVER)
        process_id = run_job(pool, os.getpid).result
        assert process_id != os.getpid() and long_job.outcome is None
    assert not psutil.pid_exists(process_id)


@pytest.mark.parametrize("is_abandoned", [False, True])
def test_worker_pool_kills_job_and_deletes_files(create_pool, is_abandoned):
    pool = create_pool(1)
    process_id, directory = run_job(pool, os.getpid).result, run_job(pool, tempfile.mkdtemp).result
    job = submit_job(pool, SLEEP_FOREVER, 0.5 if is_abandoned else TIMEOUT)
    if not is_abandoned:
        assert job.wait(0.5) is None
        job.cancel()
    assert run_job(pool, os.getpid).result not in (None, process_id)
    assert ("no page" if is_abandoned else "cancelled") in job.outcome.error
    assert not psutil.pid_exists(process_id) and not Path(directory).exists()


def test_worker_pool_survives_failures(create_pool):
    pool = create_pool(1)
    assert "Internal error" in run_job(pool, partial(int, "x")).error
    assert "ended unexpectedly" in run_job(pool, partial(os._exit, 1)).error
    assert run_job(pool, partial(int, "7")).result == 7


def test_expiring_store_drops_old_and_excess_items():
    store = ExpiringStore(int)
    first_id, second_id = store.add(MAX_STORE_BYTES // 2), store.add(MAX_STORE_BYTES // 2)
    assert store.get(first_id)
    store.add(1)
    assert store.get(first_id) and store.get(second_id) is None
    store = ExpiringStore(int, retention_seconds=0.1)
    item_id = store.add(1)
    time.sleep(0.15)
    assert store.get(item_id) is None
