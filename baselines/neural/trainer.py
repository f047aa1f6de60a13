"""The training loop, with early stopping, best-epoch selection and exact resumption from checkpoints."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ccsbench.errors import ModelError
from ccsbench.utils.progress import track_progress

from .checkpoint_io import read_tensors, write_tensors
from .devices import get_device_name, use_autocast, use_seed
from .training_config import TrainerSettings, TrainingSpec
from .training_step import TrainingStep

logger = logging.getLogger(__name__)

CHECKPOINT_FILENAME = "checkpoint.safetensors"


@dataclass
class TrainingHistory:
    """The learning curve and outcome of a training run. The field names are keys of `history.json`."""

    curve: list[dict[str, float]] = field(default_factory=list)  # per epoch: epoch, seconds, loss, scores
    best_epoch: int = 0  # 1-based epoch whose weights were retained
    best_score: float | None = None
    stopped_by: str = ""  # epochs, patience or max_seconds
    seconds: float = 0.0
    resumed_after: float = 0.0  # seconds
    device: str = ""


def train_network(
    spec: TrainingSpec,
    settings: TrainerSettings,
    seed: int,
    work_directory: Path,
    description: str = "Training",
) -> TrainingHistory:
    """Train `spec.network`, resuming from any checkpoint in `work_directory`, and return the history.

    The network must already be on its device. It is left in eval mode with the weights of its best epoch, or
    of its last if there is no validation. Each run needs its own `work_directory`.
    """
    with use_seed(seed):
        trainer = _Trainer(spec, settings, seed, work_directory / CHECKPOINT_FILENAME)
        if trainer.checkpoint_path.exists():
            trainer.resume()
            epoch = len(trainer.history.curve) + 1
            logger.info(f"{description}: resuming in epoch {epoch}, after step {trainer.step}.")
        completed_step_count = len(trainer.history.curve) * trainer.steps_per_epoch + trainer.step
        with track_progress(f"{description}, steps", settings.epochs * trainer.steps_per_epoch) as advance:
            advance(completed_step_count)
            while not (stop_reason := trainer.get_stop_reason()):
                trainer.train_epoch(advance)
                scores = trainer.finish_epoch()
                logger.info(f"{description}, epoch {len(trainer.history.curve)}: {scores}")
    trainer.history.stopped_by = stop_reason
    spec.network.load_state_dict(trainer.best_state, strict=False)
    spec.network.eval()
    return trainer.history


class _Trainer:
    def __init__(
        self, spec: TrainingSpec, settings: TrainerSettings, seed: int, checkpoint_path: Path
    ) -> None:
        self.spec, self.settings, self.seed, self.checkpoint_path = spec, settings, seed, checkpoint_path
        self.training_step = TrainingStep(spec, settings)
        self.device = self.training_step.device
        self.history = TrainingHistory(device=get_device_name(self.device))
        self.steps_per_epoch, self.step = math.ceil(spec.sample_count / settings.batch_size), 0
        self.best_state: dict[str, Tensor] = {}
        self.start_time = self.last_save_time = time.monotonic()

    def get_stop_reason(self) -> str:
        """Return the name of the setting that ends training, or "" to continue."""
        epoch_count = len(self.history.curve)
        if epoch_count >= self.settings.epochs:
            return "epochs"
        if 0 < self.settings.patience <= epoch_count - self.history.best_epoch:
            return "patience"
        if epoch_count and 0 < self.settings.max_seconds <= self.history.curve[-1]["seconds"]:
            return "max_seconds"
        return ""

    def train_epoch(self, advance: Callable[[int], None]) -> None:
        epoch, batch_size = len(self.history.curve), self.settings.batch_size
        order = np.random.default_rng([self.seed, epoch]).permutation(self.spec.sample_count)
        self.spec.network.train()
        while self.step < self.steps_per_epoch:
            batch_indices = order[self.step * batch_size : (self.step + 1) * batch_size]
            batch = self.spec.collate(batch_indices, np.random.default_rng([self.seed, epoch, self.step + 1]))
            self.training_step(batch, epoch + self.step / self.steps_per_epoch)
            self.step += 1
            advance(1)
            if time.monotonic() - self.last_save_time >= self.settings.checkpoint_seconds:
                self.save_checkpoint()

    def finish_epoch(self) -> str:
        """Record the epoch, retain its weights if they are the best so far, and return its scores as text."""
        history, epoch = self.history, len(self.history.curve) + 1
        loss = self.training_step.loss_sum.item() / self.steps_per_epoch
        if not math.isfinite(loss):
            raise ModelError(f"Training diverged in epoch {epoch} (loss {loss}); lower the learning rate.")
        self.training_step.loss_sum.zero_()
        self.step = 0
        scores = self._validate()
        score = next(iter(scores.values()), None)
        if score is None:
            history.best_epoch = epoch
        elif history.best_score is None or score < history.best_score - self.settings.min_improvement:
            history.best_epoch, history.best_score = epoch, score
            self.best_state = {name: tensor.clone() for name, tensor in self._get_mutable_state().items()}
        history.seconds = round(time.monotonic() - self.start_time, 2)
        scores = {"loss": loss, **scores}
        history.curve.append({"epoch": epoch, "seconds": history.seconds, **scores})
        return ", ".join(f"{name} {value:.4g}" for name, value in scores.items())

    def save_checkpoint(self) -> None:
        optimiser_state = self.training_step.optimiser.state_dict()["state"]
        sections = {
            "network": self._get_mutable_state(),
            "best": self.best_state,
            "loop": {"loss_sum": self.training_step.loss_sum, "cpu": torch.get_rng_state()},
            **{f"optimiser {index}": state for index, state in optimiser_state.items()},
        }
        if self.device.type == "cuda":
            sections["loop"]["cuda"] = torch.cuda.get_rng_state(self.device)
        self.history.seconds = time.monotonic() - self.start_time
        tensors = {
            f"{section}/{name}": value
            for section, section_tensors in sections.items()
            for name, value in section_tensors.items()
        }
        write_tensors(self.checkpoint_path, tensors, {"history": asdict(self.history), "step": self.step})
        self.last_save_time = time.monotonic()

    def resume(self) -> None:
        tensors, metadata = read_tensors(self.checkpoint_path)
        sections: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            section, _, name = key.partition("/")
            sections.setdefault(section, {})[name] = tensor
        self.spec.network.load_state_dict(sections.pop("network"), strict=False)
        self.best_state, loop_state = sections.pop("best", {}), sections.pop("loop")
        optimiser = self.training_step.optimiser
        optimiser_state = {
            int(section.split()[1]): section_tensors for section, section_tensors in sections.items()
        }
        optimiser.load_state_dict(
            {"state": optimiser_state, "param_groups": optimiser.state_dict()["param_groups"]}
        )
        self.training_step.loss_sum.copy_(loop_state["loss_sum"])
        torch.set_rng_state(loop_state["cpu"])
        if self.device.type == "cuda" and "cuda" in loop_state:
            torch.cuda.set_rng_state(loop_state["cuda"], self.device)
        self.history, self.step = TrainingHistory(**metadata["history"]), metadata["step"]
        self.history.resumed_after = self.history.seconds
        self.start_time -= self.history.seconds

    def _validate(self) -> dict[str, float]:
        if self.spec.validate is None:
            return {}
        self.spec.network.eval()
        with torch.no_grad(), use_autocast(self.device, self.settings.precision):
            return {name: float(value) for name, value in self.spec.validate().items()}

    def _get_mutable_state(self) -> dict[str, Tensor]:
        """Return the state dict without frozen weights, which a resumed run has already loaded."""
        frozen_names = {
            name for name, parameter in self.spec.network.named_parameters() if not parameter.requires_grad
        }
        return {
            name: tensor
            for name, tensor in self.spec.network.state_dict().items()
            if name not in frozen_names
        }
