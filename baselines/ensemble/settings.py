"""The settings of `ensemble`, in their own module so that `fast` reads them without importing LightGBM."""

from dataclasses import dataclass

from ccsbench.errors import InvalidArgumentError

NEW_LAB_PRESET = {"offset_removal": 1.0, "tree_weight": 0.06}
QUICK_PRESET = {"kernel_steps": 8, "max_process_records": 1000, "networks": 1, "epochs": 6, "tree_rounds": 60}


@dataclass(frozen=True)
class EnsembleSettings:
    kernel_steps: int = 80
    max_process_records: int = 16_000
    networks: int = 2
    epochs: int = 40
    tree_rounds: int = 1000
    tree_weight: float = 0.16  # the Gaussian process and the MLPs share the rest equally
    offset_removal: float = 0.0  # the fraction of each study's offset and slope to subtract from its labels
    auxiliary_source: str = ""  # a source on another scale, such as metlin, used only to learn descriptors

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in ("offset_removal", "tree_weight") and not 0 <= value <= 1:
                raise InvalidArgumentError(f"Setting {name} must be from 0 to 1; got {value}.")
            if type(value) is int and value < 1:
                raise InvalidArgumentError(f"Setting {name} must be at least 1; got {value}.")
