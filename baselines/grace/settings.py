"""GRACE's settings and presets. The defaults are those of the paper."""

from dataclasses import dataclass
from typing import Any, Literal

from ..neural.training_config import TrainerSettings, validate_network_settings
from .encoder import EncoderSettings


@dataclass(frozen=True)
class GraceSettings(TrainerSettings, EncoderSettings):
    checkpoint: str = "published"  # or a path, "small" (included in the package) or "random"

    fusion: Literal["early", "late"] = "early"
    readout: Literal["cls", "gasteiger"] = "cls"
    residual: bool = True
    pooling: Literal["single", "uniform", "boltzmann", "learned"] = "single"
    conformers: int = 10  # ignored if pooling is single
    random_start_above: int = 100  # see ConformerSettings
    lora_rank: int = 16
    lora_scale: float = 0.0  # 0 selects the authors' 32 / lora_rank
    head_width: int = 256

    patience: int = 20
    clip_norm: float = 1.0
    head_rate: float = 1e-4
    adapter_rate: float = 1e-5  # LoRA and the adduct offset
    encoder_rate: float = 0.0  # 0 keeps the encoder frozen
    warmup_epochs: int = 10
    rates_per_epoch: bool = True  # false updates the learning rates at every step
    weight_decay: float = 0.01
    huber: float = 0.0  # Huber delta in Å²; 0 selects the mean squared error
    pair_loss: float = 0.0  # weight of the error in differences between one molecule's ions

    def __post_init__(self) -> None:
        super().__post_init__()
        self.validate_encoder_settings()
        validate_network_settings(self, "lora_rank", "head_width")

    @property
    def conformer_count(self) -> int:
        return 1 if self.pooling == "single" else self.conformers


# Fast enough for a CPU. A run this short underfits even without dropout.
CPU_ENCODER_SETTINGS = {"hydrogens": False, "dropout": 0.0}
# At this size bfloat16 saves nothing.
SMALL_ENCODER_SETTINGS = {
    **CPU_ENCODER_SETTINGS,
    "layers": 4,
    "width": 96,
    "gaussians": 16,
    "precision": "float32",
}
# An encoder with minutes of pretraining, not days, must be fine-tuned too.
_UNFROZEN_SETTINGS = {
    "epochs": 40,
    "warmup_epochs": 1,
    "rates_per_epoch": False,
    "head_rate": 1e-3,
    "adapter_rate": 5e-4,
    "encoder_rate": 1e-4,
}
PRESETS: dict[str, dict[str, Any]] = {
    **{mode: {"pooling": mode, "batch_size": 8} for mode in ("uniform", "boltzmann", "learned")},
    "unfrozen": _UNFROZEN_SETTINGS,
    "cpu": {**_UNFROZEN_SETTINGS, **CPU_ENCODER_SETTINGS, "epochs": 12, "huber": 2.0},
    "small": {
        **_UNFROZEN_SETTINGS,
        **SMALL_ENCODER_SETTINGS,
        "checkpoint": "small",
        "epochs": 10,
        "batch_size": 64,
        "adapter_rate": 2e-3,
        "encoder_rate": 1e-3,
        "huber": 2.0,
    },
}
