"""The routes that the page's scripts call, to upload files and to start, poll and cancel jobs."""

import io
from dataclasses import dataclass
from functools import partial
from typing import Any

from flask import Blueprint, Response, abort, request, send_file

from ccsbench.inference.library_formats import LIBRARY_FORMATS
from ccsbench.web import handlers
from ccsbench.web.forms import FormData, Upload
from ccsbench.web.handlers import Download, ServerSettings, TaskResult
from ccsbench.web.jobs import Job, WorkerPool
from ccsbench.web.molecule_details import render_measurements, render_neighbours
from ccsbench.web.store import RETENTION_MINUTES, ExpiringStore

MAX_WORKERS_PER_POOL = 3
_POLL_TIMEOUT_SECONDS = 0.5
_TABLE_FIELDS = ("structures", "features", "candidates")
_RETENTION_NOTE = (
    f"The server holds it for {RETENTION_MINUTES} minutes after its last use, and until it stops."
)


@dataclass(frozen=True)
class _Submission:
    """A job, with the form that it was created from."""

    job: Job
    form: FormData

    @property
    def result(self) -> TaskResult | Download | None:
        return self.job.outcome.result if self.job.outcome else None

    def count_bytes(self) -> int:
        return self.form.count_bytes() + (self.result.count_bytes() if self.result else 0)


class JobApi:
    """The worker pools, the stored uploads and jobs, and the routes to them."""

    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self._uploads = ExpiringStore[Upload](lambda upload: len(upload.content))
        self._submissions = ExpiringStore(_Submission.count_bytes)
        # Look-ups have their own workers, so that they never queue behind a table.
        self._lookup_pool = WorkerPool(MAX_WORKERS_PER_POOL, partial(handlers.preload_measurements, settings))
        self._batch_pool = WorkerPool(MAX_WORKERS_PER_POOL, partial(handlers.preload_model, settings))

    def close(self) -> None:
        self._lookup_pool.close()
        self._batch_pool.close()

    def create_blueprint(self) -> Blueprint:
        blueprint = Blueprint("api", __name__, url_prefix="/api")
        blueprint.post("/uploads")(self._store_upload)
        blueprint.post("/molecule/<any(measurements, neighbours):section>")(self._render_molecule)
        blueprint.post("/tasks/<any(search, predict, annotate):task>")(self._start_task)
        blueprint.get("/jobs/<job_id>")(self._poll_job)
        blueprint.get("/jobs/<job_id>/fields")(self._get_fields)
        blueprint.get("/jobs/<job_id>/result")(self._send_result)
        blueprint.post("/jobs/<job_id>/cancel")(self._cancel_job)
        blueprint.post("/jobs/<job_id>/export")(self._start_export)
        return blueprint

    def _store_upload(self) -> dict[str, str]:
        return {"id": self._uploads.add(Upload(request.args["filename"], request.get_data()))}

    def _render_molecule(self, section: str) -> dict[str, str]:
        render = render_measurements if section == "measurements" else render_neighbours
        job = Job(partial(render, request.form["smiles"], self._settings))
        self._lookup_pool.submit(job)
        while not (outcome := job.wait(_POLL_TIMEOUT_SECONDS)):
            continue
        if outcome.error:
            abort(400, outcome.error)
        return {"html": outcome.result}

    def _start_task(self, task: str) -> dict[str, str]:
        uploads = {
            name: self._get_upload(name) for name in _TABLE_FIELDS if request.form.get(f"{name}_upload")
        }
        form = FormData(request.form.to_dict(), uploads)
        job = Job(partial(handlers.TASK_HANDLERS[task], form, self._settings))
        return self._submit(self._lookup_pool if task == "search" else self._batch_pool, job, form)

    def _start_export(self, job_id: str) -> dict[str, str]:
        """Export a result as a library, or as a table of the rows whose indexes the request lists."""
        submission, format_name = self._get_submission(job_id), request.form["format"]
        if not isinstance(result := submission.result, TaskResult):
            abort(404, "The job has no result.")
        if format_name in handlers.TABLE_FORMATS:
            table = result.table
            if "rows" in request.form:
                table = table.filter(
                    map(int, filter(str.isdecimal, request.form["rows"].split(","))), axis="index"
                )
            job = Job(partial(handlers.export_table, table, f"{result.filename_stem}.{format_name}"))
            return self._submit(self._lookup_pool, job, FormData({}, {}))
        if format_name not in LIBRARY_FORMATS or "structures" not in submission.form.fields:
            abort(400, f"This result cannot be downloaded as {format_name[:40]!r}.")
        job = Job(
            partial(
                handlers.export_library, submission.form, self._settings, result.filename_stem, format_name
            )
        )
        return self._submit(self._batch_pool, job, submission.form)

    def _poll_job(self, job_id: str) -> dict[str, Any]:
        job = self._get_submission(job_id).job
        outcome = job.wait(_POLL_TIMEOUT_SECONDS)
        status_text = "Working…" if job.is_started else "Waiting for a worker…"
        return {
            "is_finished": outcome is not None,
            "error": outcome and outcome.error,
            "status_text": str(job.progress or status_text),
            "progress": job.progress and job.progress._asdict(),
            "messages": [message._asdict() for message in job.messages],
        }

    def _get_fields(self, job_id: str) -> dict[str, str]:
        return self._get_submission(job_id).form.fields

    def _send_result(self, job_id: str) -> Response:
        result = self._get_submission(job_id).result or abort(404, "The job has no result.")
        if isinstance(result, TaskResult):
            return Response(result.view_json, mimetype="application/json")
        return send_file(io.BytesIO(result.content), as_attachment=True, download_name=result.filename)

    def _cancel_job(self, job_id: str) -> dict[str, str]:
        self._get_submission(job_id).job.cancel()
        return {}

    def _submit(self, pool: WorkerPool, job: Job, form: FormData) -> dict[str, str]:
        pool.submit(job)
        return {"id": self._submissions.add(_Submission(job, form))}

    def _get_submission(self, job_id: str) -> _Submission:
        return self._submissions.get(job_id) or abort(404, f"This result has expired. {_RETENTION_NOTE}")

    def _get_upload(self, field_name: str) -> Upload:
        return self._uploads.get(request.form[f"{field_name}_upload"]) or abort(
            404, f"The file of {field_name} has expired, so choose it again. {_RETENTION_NOTE}"
        )
