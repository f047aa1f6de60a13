"""CCSBench: build collision cross section benchmarks, score models on them, and predict CCS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ccsbench.errors import CCSBenchError
from ccsbench.utils.progress import configure_logging, quiet

__all__ = [
    "CCSBenchError", "annotate", "audit", "benchmark", "build", "calibrate", "ccs_from_mobility",
    "compare", "conformers", "demo", "evaluate", "export", "leaderboard", "load", "load_model",
    "measure_learning_curve", "mobility_from_ccs", "open_edition", "predict", "predict_file", "quiet",
    "search", "submit", "train",
]  # fmt: skip

__version__: str

configure_logging()

if TYPE_CHECKING:
    from ccsbench import leaderboard
    from ccsbench.annotation.annotate import annotate
    from ccsbench.annotation.search import search
    from ccsbench.chem.mobility import ccs_from_mobility, mobility_from_ccs
    from ccsbench.data.builder.build import build
    from ccsbench.data.edition.reader import open_edition
    from ccsbench.data.export import export
    from ccsbench.data.loading import load
    from ccsbench.embedding import conformers
    from ccsbench.evaluation.evaluate import evaluate
    from ccsbench.evaluation.leakage_audit import audit
    from ccsbench.inference.calibrate import calibrate
    from ccsbench.inference.predict import predict, predict_file
    from ccsbench.leaderboard.submit import submit
    from ccsbench.models import load_model
    from ccsbench.training.train import train
    from ccsbench.workflows.benchmark import benchmark
    from ccsbench.workflows.compare import compare
    from ccsbench.workflows.demo import demo
    from ccsbench.workflows.learning_curve import measure_learning_curve
else:
    # Imported on first use, so that `import ccsbench` and `--help` load neither RDKit nor pandas.
    _LAZY_IMPORTS = {
        "annotate": "annotation.annotate",
        "audit": "evaluation.leakage_audit",
        "benchmark": "workflows.benchmark",
        "build": "data.builder.build",
        "calibrate": "inference.calibrate",
        "ccs_from_mobility": "chem.mobility",
        "compare": "workflows.compare",
        "conformers": "embedding",
        "demo": "workflows.demo",
        "evaluate": "evaluation.evaluate",
        "export": "data.export",
        "load": "data.loading",
        "load_model": "models",
        "measure_learning_curve": "workflows.learning_curve",
        "mobility_from_ccs": "chem.mobility",
        "open_edition": "data.edition.reader",
        "predict": "inference.predict",
        "predict_file": "inference.predict",
        "search": "annotation.search",
        "submit": "leaderboard.submit",
        "train": "training.train",
    }

    def __getattr__(name: str) -> Any:
        if name in _LAZY_IMPORTS:
            return getattr(import_module(f"ccsbench.{_LAZY_IMPORTS[name]}"), name)
        if name in ("embedding", "leaderboard", "models"):
            return import_module(f"ccsbench.{name}")
        if name == "__version__":
            return import_module("importlib.metadata").version("ccsbench")
        raise AttributeError(f"module 'ccsbench' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
