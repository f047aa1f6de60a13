"""The Flask application: its page and assets, and the Host and Origin checks that restrict access."""

import logging
import mimetypes
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from ccsbench.data.edition.measurement_index import find_measurement_index
from ccsbench.data.library.filters import CHEMICAL_CLASSES
from ccsbench.errors import CCSBenchError
from ccsbench.html.assets import ASSET_NAMES, read_asset
from ccsbench.html.rendering import render_page
from ccsbench.inference.calibrate import apply_calibration
from ccsbench.inference.library_formats import LIBRARY_FORMATS
from ccsbench.inference.predictor import create_predictor
from ccsbench.models import DEFAULT_MODEL
from ccsbench.web.api import JobApi
from ccsbench.web.forms import FIELD_LABELS, FIELD_UNITS, MAX_UPLOAD_BYTES, UPLOAD_SUFFIXES
from ccsbench.web.handlers import TABLE_FORMATS, TASK_HANDLERS, ServerSettings
from ccsbench.web.store import RETENTION_MINUTES

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_REQUEST_THREAD_COUNT = 16  # a page that polls a job occupies one
_ASSET_MAX_AGE_SECONDS = 3600
_SECURITY_HEADERS = {
    # tables.js imports DataTables from a blob.
    "Content-Security-Policy": "default-src 'none'; script-src 'self' blob:; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'; "
    "base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_SIZE_ERROR = f"The input is over {MAX_UPLOAD_BYTES // 10**6} MB. The command line takes any size."


def serve(
    settings: ServerSettings,
    host: str,
    port: int,
    allowed_hosts: Iterable[str],
    on_listening: Callable[[str], None],
) -> None:
    """Serve the application until interrupted.

    `allowed_hosts` are the host names that other machines may use. `on_listening` receives the URL.
    """
    # Invalid settings are reported in the terminal now, not on the page by every job.
    apply_calibration(create_predictor(settings.model), settings.calibration)
    find_measurement_index(settings.edition, settings.data_dir)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with closing(JobApi(settings)) as api:
        app = _create_app(settings, [host, *allowed_hosts])
        app.register_blueprint(api.create_blueprint())
        server: Any = create_server(
            app,
            host=host,
            port=port,
            threads=_REQUEST_THREAD_COUNT,
            max_request_body_size=2 * MAX_UPLOAD_BYTES,  # so that a moderate excess gets Flask's message
        )
        addresses = getattr(server, "effective_listen", None) or [(host, server.effective_port)]
        on_listening(f"http://{f'[{host}]' if ':' in host else host}:{addresses[0][1]}/")
        server.run()


def _create_app(settings: ServerSettings, allowed_hosts: Iterable[str]) -> Flask:
    """Create the application, which accepts requests for the loopback hosts and `allowed_hosts`."""
    # The Windows registry may say text/plain, which a browser refuses to run under `nosniff`.
    mimetypes.add_type("text/javascript", ".js")
    app = Flask(__name__)
    app.config.update(MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES, MAX_FORM_MEMORY_SIZE=MAX_UPLOAD_BYTES)
    hostnames = {name.lower() for name in (*LOOPBACK_HOSTS, *allowed_hosts)}

    @app.before_request
    def validate_host_and_origin() -> None:
        if urlsplit(f"//{request.host}").hostname not in hostnames:
            abort(403, "The Host header is not allowed. Add the name with `ccsbench serve --allow-host`.")
        if request.origin is not None and request.origin != f"{request.scheme}://{request.host}":
            abort(403, "Cross-origin requests are not allowed.")

    @app.after_request
    def add_security_headers(response: Response) -> Response:
        response.headers.update(_SECURITY_HEADERS)
        response.cache_control.no_store = not response.cache_control.max_age
        return response

    @app.errorhandler(HTTPException)
    def handle_http_error(error: HTTPException) -> Response:
        return Response(
            _SIZE_ERROR if error.code == 413 else error.description, error.code, mimetype="text/plain"
        )

    @app.errorhandler(CCSBenchError)
    def handle_input_error(error: CCSBenchError) -> Response:
        return Response(str(error), 400, mimetype="text/plain")

    @app.get("/")
    @app.get("/predict")
    @app.get("/annotate")
    def render_app() -> str:
        return _render_app(settings)

    @app.get(f"/assets/<any({', '.join(map(repr, ASSET_NAMES))}):name>")
    def send_asset(name: str) -> Response:
        response = Response(
            read_asset(name), mimetype="text/css" if name.endswith(".css") else "text/javascript"
        )
        response.cache_control.max_age = _ASSET_MAX_AGE_SECONDS
        return response

    return app


def _render_app(settings: ServerSettings) -> str:
    measurement_index = find_measurement_index(settings.edition, settings.data_dir)
    return render_page(
        "ccsbench.web",
        "app.html",
        tasks=list(TASK_HANDLERS),
        editions=measurement_index.editions if measurement_index else [],
        model_name=Path(settings.model or DEFAULT_MODEL).name,
        calibration_name=settings.calibration and settings.calibration.name,
        field_labels=FIELD_LABELS,
        field_units=FIELD_UNITS,
        chemical_classes=CHEMICAL_CLASSES,
        table_formats=TABLE_FORMATS,
        library_formats=list(LIBRARY_FORMATS),
        upload_suffixes=UPLOAD_SUFFIXES,
        max_upload_bytes=MAX_UPLOAD_BYTES,
        size_error=_SIZE_ERROR,
        retention_minutes=RETENTION_MINUTES,
    )
