"""The transformer's settings. Defaults that its source does not specify are this project's choice."""

from dataclasses import dataclass

from ccsbench.errors import InvalidArgumentError

from ..neural.training_config import TrainerSettings, validate_network_settings


@dataclass(frozen=True)
class TransformerSettings(TrainerSettings):
    epochs: int = 30
    batch_size: int = 64
    clip_norm: float = 1.0
    width: int = 256
    layers: int = 6
    heads: int = 8
    dropout: float = 0.1
    encoder_rate: float = 5e-5
    head_rate: float = 1e-3
    weight_decay: float = 0.01

    pretraining_file: str = ""  # a table or list of structures, or a prepared corpus; empty means ZINC
    pretraining_structures: int = 100_000  # read from the start of the file
    pretraining_epochs: int = 10  # 0 starts from random weights
    pretraining_batch_size: int = 256
    pretraining_rate: float = 1e-3
    pretraining_seed: int = 0  # independent of the run's seed, so that runs share one encoder

    instrument_offsets: bool = False  # learn an offset for each of the training records' `platforms`
    multitask: bool = False  # pretraining also predicts computed properties
    geometry: bool = False  # append tokens that describe a conformer
    synthetic_instruments: int = 0  # half of the labels get the bias of one of these instruments
    synthetic_bias: float = 0.02  # the standard deviation of their relative biases

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_network_settings(
            self, "width", "layers", "heads", "pretraining_structures", "pretraining_batch_size"
        )
        if self.width % self.heads:
            raise InvalidArgumentError(
                f"Setting width ({self.width}) must be a multiple of heads ({self.heads})."
            )
        if not self.pretraining_epochs and (self.multitask or self.pretraining_file):
            raise InvalidArgumentError(
                "Settings multitask and pretraining_file require pretraining_epochs above 0."
            )


SMALL_PRESET = {
    "width": 64, "layers": 2, "heads": 2, "dropout": 0.0, "batch_size": 32, "epochs": 10,
    "encoder_rate": 1e-3, "pretraining_structures": 80_000, "pretraining_epochs": 1,
    "pretraining_batch_size": 32, "pretraining_rate": 3e-3,
}  # fmt: skip
