"""Lookup and loading of pretrained encoders: the published Uni-Mol checkpoint, or one from `pretrain`."""

import argparse
import pickle
from pathlib import Path

import numpy as np
import torch

from ccsbench.errors import DownloadError, InputError, NotFoundError, StoredFileError

from ..neural.checkpoint_io import load_state, read_tensors
from .encoder import UniMolEncoder

HUB_REPOSITORY, HUB_FILENAME = "dptech/Uni-Mol-Models", "mol_pre_all_h_220816.pt"
CORPUS_HASHES_KEY = "corpus_group_hashes"  # the tensor that records which molecules pretraining saw
SMALL_ENCODER_PATH = Path(__file__).with_name("small_encoder.safetensors")


def find_checkpoint(name: str) -> Path | None:
    """Return the file that the setting `checkpoint` names, or None for `random`."""
    if name == "random":
        return None
    if name == "published":
        return _download_unimol_checkpoint()
    path = SMALL_ENCODER_PATH if name == "small" else Path(name).expanduser()
    if not path.is_file():
        raise NotFoundError(f"Setting checkpoint: {path} is neither a file nor published, small or random.")
    return path


def load_encoder(encoder: UniMolEncoder, path: Path) -> str:
    """Load the weights at `path` into `encoder`, and return a description of their pretraining.

    Every tensor of the encoder must be present; pretraining heads are ignored.
    """
    tensors, metadata = (
        read_tensors(path) if path.suffix == ".safetensors" else (_read_unimol_checkpoint(path), None)
    )
    load_state(encoder, tensors, path)
    if f"encoder.layers.{len(encoder.encoder.layers)}.fc1.weight" in tensors:
        raise StoredFileError(
            f"{path} has more layers than the setting layers={len(encoder.encoder.layers)}."
        )
    if metadata is None:
        return f"Uni-Mol checkpoint {path.name}"
    return f"own: {len(metadata['curve'])} epochs on {metadata['molecules']:,} unlabelled conformers"


def read_corpus_hashes(path: Path) -> np.ndarray | None:
    """Return the group hashes of the molecules that an encoder saw, or None if it does not record them."""
    hashes = read_tensors(path)[0].get(CORPUS_HASHES_KEY) if path.suffix == ".safetensors" else None
    return None if hashes is None else hashes.numpy()


def _read_unimol_checkpoint(path: Path) -> dict[str, torch.Tensor]:
    try:
        # A training checkpoint may hold its command-line arguments, which are plain data.
        with torch.serialization.safe_globals([argparse.Namespace]):
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError, ValueError):
        raise InputError(
            f"{path} is corrupt, or holds objects other than weights and is not safe to load."
        ) from None
    if not isinstance(checkpoint, dict):
        raise InputError(f"{path} is not a Uni-Mol checkpoint.")
    return checkpoint.get("model", checkpoint)


def _download_unimol_checkpoint() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(HUB_REPOSITORY, HUB_FILENAME))
    except Exception as error:  # huggingface_hub propagates the errors of its HTTP library
        raise DownloadError(
            f"The Uni-Mol checkpoint could not be downloaded ({type(error).__name__}). Download "
            f"{HUB_FILENAME} from https://huggingface.co/{HUB_REPOSITORY} and pass "
            "`settings={'checkpoint': FILE}`, or use `preset='small'`, whose encoder is included in CCSBench."
        ) from None
