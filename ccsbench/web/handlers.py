"""The functions that run in worker processes. Each passes a form or a result to the Python API."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ccsbench.annotation.annotate import annotate
from ccsbench.annotation.search import format_measurements_column, search
from ccsbench.errors import InputError
from ccsbench.inference.library_formats import LIBRARY_FORMATS
from ccsbench.inference.predict import predict, predict_file
from ccsbench.io import write_table
from ccsbench.web import views
from ccsbench.web.forms import FormData, remove_pubchem_advice

TABLE_FORMATS = ("csv", "xlsx")
_MATCH_FIELDS = ("polarity", "ppm", "mz_tolerance", "ccs_tolerance", "source", "chemical_class", "platform")
_PREDICT_FIELDS = ("adducts", "polarity", "column")


@dataclass(frozen=True)
class ServerSettings:
    """The options of `ccsbench serve`, which no request can override."""

    model: str | None = None
    calibration: Path | None = None
    edition: str | None = None
    data_dir: Path | None = None


@dataclass(frozen=True)
class TaskResult:
    """A task's table for download, and the JSON from which the page shows the same rows."""

    table: pd.DataFrame
    view_json: str
    filename_stem: str

    def count_bytes(self) -> int:
        return len(self.view_json) + int(self.table.memory_usage(deep=True).sum())


@dataclass(frozen=True)
class Download:
    """A file for the browser to save."""

    filename: str
    content: bytes

    def count_bytes(self) -> int:
        return len(self.content)


def _run_search(form: FormData, settings: ServerSettings) -> TaskResult:
    with form.open_directory():
        options: dict[str, Any] = form.parse_options(
            "query", "substructure", "mz", "ccs", "adduct", *_MATCH_FIELDS
        )
        hits = search(**options, edition=settings.edition, data_dir=settings.data_dir)
    stem = _create_filename_stem(form.get_text("query") or form.get_text("mz") or "substructure", "measured")
    return TaskResult(format_measurements_column(hits), views.create_search_view(hits), stem)


def _run_predict(form: FormData, settings: ServerSettings) -> TaskResult:
    with form.open_directory() as directory:
        if (structures := form.save_table("structures", directory)) is None:
            raise InputError("Paste some structures or names, or choose a file.")
        options: dict[str, Any] = form.parse_options(*_PREDICT_FIELDS)
        predictions = predict(structures, **options, **vars(settings))
    predictions["status"] = predictions["status"].map(remove_pubchem_advice).astype(str)
    stem = _create_filename_stem(_get_input_name(form, "structures"), "predicted")
    return TaskResult(predictions, views.create_prediction_view(predictions), stem)


def _run_annotate(form: FormData, settings: ServerSettings) -> TaskResult:
    with form.open_directory() as directory:
        if (features := form.save_table("features", directory)) is None:
            raise InputError("Paste a feature table, or choose a file.")
        options: dict[str, Any] = form.parse_options("adducts", "column", "rt_tolerance", *_MATCH_FIELDS)
        annotations = annotate(
            features, form.save_table("candidates", directory), **options, **vars(settings)
        )
    annotations["note"] = annotations["note"].map(remove_pubchem_advice).astype(str)
    stem = _create_filename_stem(_get_input_name(form, "features"), "annotated")
    return TaskResult(annotations, views.create_annotation_view(annotations), stem)


TASK_HANDLERS: dict[str, Callable[[FormData, ServerSettings], TaskResult]] = {
    "search": _run_search,
    "predict": _run_predict,
    "annotate": _run_annotate,
}


def export_table(table: pd.DataFrame, filename: str) -> Download:
    """Return `table` as a file in the format of `filename`."""
    with FormData({}, {}).open_directory() as directory:
        write_table(table, directory / filename)
        return Download(filename, (directory / filename).read_bytes())


def export_library(
    form: FormData, settings: ServerSettings, filename_stem: str, format_name: str
) -> Download:
    """Return the library for a submitted Predict form: one file, or a zip archive of several."""
    stem = f"{filename_stem}_{format_name}"
    with form.open_directory() as directory:
        structures = form.save_table("structures", directory)
        assert structures is not None
        output_path = directory / "out" / f"{stem}{LIBRARY_FORMATS[format_name].suffix}"
        options: dict[str, Any] = form.parse_options(*_PREDICT_FIELDS)
        predict_file(structures, output_path, format=format_name, **options, **vars(settings))
        path, *other_paths = output_path.parent.glob("[!.]*")
        if other_paths:
            path = Path(shutil.make_archive(str(directory / stem), "zip", output_path.parent))
        return Download(path.name, path.read_bytes())


def preload_measurements(settings: ServerSettings) -> None:
    """Load the tables that a search needs, so that a worker's first search is as quick as the others."""
    search("caffeine", edition=settings.edition, data_dir=settings.data_dir)


def preload_model(settings: ServerSettings) -> None:
    """Load the model, so that a worker's first prediction is as quick as the others."""
    predict(["CCO"], measured=False, **vars(settings))


def _get_input_name(form: FormData, field_name: str) -> str:
    return Path(form.uploads[field_name].filename).stem if field_name in form.uploads else field_name


def _create_filename_stem(input_name: str, suffix: str) -> str:
    return re.sub(r"[^\w-]+", "_", f"{input_name[:50]}_{suffix}").strip("_-")
