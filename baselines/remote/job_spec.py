"""The training jobs in order of priority, and the `plan.json` that transfers them to the GPU machine."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ccsbench.errors import NotFoundError
from ccsbench.utils.files import check_format_version, read_json, write_json
from ccsbench.utils.output_types import OutputType

FORMAT, FORMAT_VERSION = OutputType.GPU_PLAN.format_name, 1
PLAN_FILENAME = OutputType.GPU_PLAN.filename
GRACE_CORPUS_FILENAME, SMILES_CORPUS_FILENAME = "grace-corpus.npz", "smiles-corpus.npz"
PRETRAINED_ENCODER_FILENAME, PUBLISHED_ENCODER_FILENAME = "encoder.safetensors", "unimol.pt"
REFERENCE_EDITION = "authors"  # not an edition: GraphCCS's published table, which gets no entry
CHECKPOINT_SECONDS = 20  # the most training time that a timeout can lose


@dataclass(frozen=True)
class PlanSettings:
    """The settings of each model, and the sizes of the pretraining corpora."""

    conformer_count: int
    structure_count: int
    pretraining: dict[str, Any]
    grace: dict[str, Any]
    transformer: dict[str, Any]
    graphccs: dict[str, Any]
    reference_row_limit: int | None = None

    def format_entry_name(self, model: str, size: str) -> str:
        return f"{model} ({size if self == PUBLISHED_SETTINGS else 'rehearsal'})"


_TINY_ENCODER_SETTINGS = {"layers": 1, "width": 16, "gaussians": 4, "hydrogens": False, "epochs": 1}
PUBLISHED_SETTINGS = PlanSettings(
    conformer_count=100_000,
    structure_count=100_000,
    pretraining={"hydrogens": False, "dropout": 0.0, "epochs": 12, "batch_size": 256},
    grace={"hydrogens": False, "dropout": 0.0, "epochs": 12, "huber": 2.0},
    transformer={},
    graphccs={},
)
SMOKE_TEST_SETTINGS = PlanSettings(
    conformer_count=12,
    structure_count=40,
    pretraining=_TINY_ENCODER_SETTINGS,
    grace=_TINY_ENCODER_SETTINGS,
    transformer={"width": 16, "layers": 1, "heads": 2, "epochs": 1, "pretraining_epochs": 1},
    graphccs={"width": 8, "layers": 1, "head_width": 8, "epochs": 20, "batch_size": 8, "learning_rate": 0.01},
    reference_row_limit=30,
)


@dataclass(frozen=True)
class TrainingJob:
    """One model's runs on one edition. The field names are keys of `plan.json`."""

    entry: str
    model: str
    edition: str
    splits: list[str]
    settings: dict[str, Any]
    preset: str | None = None
    pretraining: str | None = None  # the description that the leaderboard entry declares

    @property
    def name(self) -> str:
        """The name of the job's prepared dataset and of the directory of its runs."""
        return f"{self.model}-{self.edition}"


@dataclass(frozen=True)
class TrainingPlan:
    """The jobs in order of priority. The field names are keys of `plan.json`."""

    jobs: list[TrainingJob]
    pretraining: dict[str, Any] | None = None  # settings of GRACE's encoder pretraining, if any

    def list_runs(self) -> list[tuple[TrainingJob, str]]:
        """Return each job with each of its splits, in order of priority."""
        return [(job, split) for job in self.jobs for split in job.splits]

    def write(self, directory: Path) -> None:
        write_json(
            directory / PLAN_FILENAME, {"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(self)}
        )

    @classmethod
    def read(cls, directory: Path) -> "TrainingPlan":
        if not has_plan(directory):
            raise NotFoundError(f"{directory} has no {PLAN_FILENAME}, so `ccsbench gpu` did not write it.")
        plan_json = read_json(directory / PLAN_FILENAME)
        check_format_version(directory / PLAN_FILENAME, plan_json["format_version"], FORMAT_VERSION)
        pretraining = plan_json["pretraining"]
        if pretraining is not None:  # a plan that predates this setting has a corpus without descriptors
            pretraining.setdefault("objective", "denoising")
        return cls([TrainingJob(**job) for job in plan_json["jobs"]], pretraining)


def has_plan(directory: Path) -> bool:
    return OutputType.GPU_PLAN.is_stored_in(directory)
