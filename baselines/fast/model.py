"""One MLP distilled from `ensemble`. Predicting with it imports only NumPy, pandas and RDKit."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..common.serialization import load_dataclass_arrays, save_dataclass_arrays
from ..ensemble.base import CalibratedModel
from ..ensemble.conformal import COVERAGE, IntervalCalibration
from ..ensemble.features import IonFeatures
from ..ensemble.mlp import DescriptorMLP, MLPHyperparameters
from ..ensemble.settings import NEW_LAB_PRESET, QUICK_PRESET, EnsembleSettings
from .distillation import build_student_inputs, distil_ensemble

if TYPE_CHECKING:
    from ..ensemble.model import EnsembleModel

_QUICK_STUDENT_PRESET = {"analogues": 1, "student_epochs": 10, "student_fragments": 256}


@dataclass(frozen=True)
class FastSettings(EnsembleSettings):
    """The teacher's settings, and the student's."""

    analogues: int = 3  # for each training molecule
    student_epochs: int = 20
    student_width: int = 256
    student_fragments: int = 1024


class FastModel(CalibratedModel):
    """The `fast` model. It shares its teacher's size regression, domain and adduct transfer."""

    Settings = FastSettings
    presets = {"new_lab": NEW_LAB_PRESET, "quick": QUICK_PRESET | _QUICK_STUDENT_PRESET}  # noqa: RUF012
    pretrained_directory = Path(__file__).parent / "weights"
    pretrained_held_out_splits = ("ts1", "ts2", "food_contact")
    feature_workers = 1  # `ccsbench predict` already runs a model in each of its workers

    def fit(self, train: pd.DataFrame, validation: pd.DataFrame, work_directory: Path) -> None:
        from ..ensemble.model import EnsembleModel

        teacher_settings = {name: getattr(self.settings, name) for name in vars(EnsembleSettings())}
        teacher = EnsembleModel(EnsembleSettings(**teacher_settings), self.seed)
        teacher.fit(train, validation, work_directory)
        self.fit_to_teacher(teacher, train, validation)

    def fit_to_teacher(self, teacher: "EnsembleModel", train: pd.DataFrame, validation: pd.DataFrame) -> None:
        """Distil `teacher`, which must have been fitted on the same folds, and not reloaded since."""
        self.teacher, self.domain, self.size_regression = teacher, teacher.domain, teacher.size_regression
        self.adduct_transfer, self.fingerprint_index = teacher.adduct_transfer, teacher.fingerprint_index
        hyperparameters = MLPHyperparameters(
            epochs=self.settings.student_epochs,
            width=self.settings.student_width,
            vocabulary_size=self.settings.student_fragments,
            descriptor_scale=0.6,
            dropout=0,
            batch_size=256,
        )
        rng = np.random.default_rng(self.seed)
        student = distil_ensemble(teacher, train, self.settings.analogues, hyperparameters, rng)
        # Rounded as it will be stored, so that the saved model gives identical predictions.
        self.network = student.cast_weights(np.float16).cast_weights(np.float32)
        self._calibrate_intervals(validation)

    def _calibrate_intervals(self, validation: pd.DataFrame) -> None:
        """Take the teacher's conformal factor, increased if the student's validation errors are larger.

        Only the teacher can compute leave-one-study-out errors.
        """
        scores = self.compute_conformal_scores(validation)
        factor = self.teacher.calibration.factor
        if len(scores):
            absolute_scores = np.abs([scores, self.teacher.validation_scores])
            student_quantile, teacher_quantile = np.quantile(absolute_scores, COVERAGE, axis=1)
            factor = factor * max(student_quantile / teacher_quantile, 1)
        self.calibration = IntervalCalibration(factor)

    def _predict_batch(self, ions: IonFeatures, similarity: np.ndarray) -> np.ndarray:
        outputs = self.network.predict(
            build_student_inputs(self.size_regression, ions, similarity), ions.molecules
        )
        residual, log_expected_error = outputs[ions.molecule_index, ions.adduct_index].T
        return np.array([residual, np.exp(log_expected_error)], float)

    def write_weights(self, directory: Path) -> None:
        super().write_weights(directory)
        save_dataclass_arrays(directory / "network.safetensors", self.network.cast_weights(np.float16))

    def read_weights(self, directory: Path) -> None:
        super().read_weights(directory)
        network = load_dataclass_arrays(directory / "network.safetensors", DescriptorMLP)
        self.network = network.cast_weights(np.float32)

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "parameters": self.network.parameter_count}
