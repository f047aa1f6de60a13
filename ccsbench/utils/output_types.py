"""The types of directory that CCSBench writes, and the marker file by which each is recognised."""

from enum import Enum
from pathlib import Path

from ccsbench.utils.files import has_format_marker


class OutputType(Enum):
    """A type of output directory. A marker with a `format_name` is a JSON object with that `format`."""

    EDITION = "manifest.json", "ccsbench-edition"
    EXPORT = "export.json", "ccsbench-export"
    MODEL = "config.json", "ccsbench-model"
    BENCHMARK = "benchmark.json", "ccsbench-benchmark"
    GPU_PLAN = "plan.json", "ccsbench-gpu-plan"
    ENTRY = "entry.json", ""
    SITE = ".ccsbench-site", ""
    FIGURES = ".ccsbench-figures", ""

    def __init__(self, filename: str, format_name: str) -> None:
        self.filename = filename
        self.format_name = format_name

    def is_stored_in(self, directory: Path) -> bool:
        """Return whether `directory` has the marker of this type."""
        path = directory / self.filename
        return has_format_marker(path, self.format_name) if self.format_name else path.is_file()
