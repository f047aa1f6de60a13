"""Masked-token pretraining, cached for each corpus and configuration."""

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from ccsbench.utils.checkpoints import compute_run_key, get_checkpoint_directory
from ccsbench.utils.files import get_cache_directory

from ..neural.checkpoint_io import load_state, read_tensors, write_tensors
from ..neural.devices import choose_device, use_seed
from ..neural.regression import compute_column_scales, standardise_columns, to_tensors
from ..neural.trainer import TrainingHistory, train_network
from ..neural.training_config import ParameterGroup, TrainerSettings, TrainingSpec, create_cosine_schedule
from .corpus import SmilesCorpus, load_corpus
from .network import PretrainingNetwork, SmilesEncoder
from .settings import TransformerSettings
from .tokenizer import pack_tokens, tokenise

WARMUP_FRACTION = 0.05
_CACHE_KEY_SETTINGS = (
    "width", "layers", "heads", "dropout", "weight_decay", "clip_norm", "multitask", "pretraining_epochs",
    "pretraining_batch_size", "pretraining_rate", "pretraining_seed",
)  # fmt: skip


def load_pretrained(encoder: SmilesEncoder, settings: TransformerSettings) -> dict[str, Any]:
    """Load pretrained weights into `encoder`, and return a summary of the pretraining.

    Pretraining runs first, unless its result is cached.
    """
    corpus = load_corpus(settings.pretraining_file, settings.pretraining_structures)
    inputs = [getattr(settings, name) for name in _CACHE_KEY_SETTINGS], corpus.smiles.tobytes()
    cache_path = get_cache_directory("pretraining") / f"encoder-{compute_run_key(*inputs)}.safetensors"
    with FileLock(cache_path.with_suffix(".lock")):  # a concurrent run waits, then reuses the result
        if not cache_path.exists():
            work_directory = get_checkpoint_directory("transformer-pretraining", *inputs)
            network, history = _pretrain(corpus, settings, work_directory)
            write_tensors(cache_path, network.encoder.state_dict(), {"history": asdict(history)})
            shutil.rmtree(work_directory, ignore_errors=True)
    tensors, metadata = read_tensors(cache_path)
    load_state(encoder, tensors, cache_path)
    return {
        "source": corpus.source,
        "structures": len(corpus.smiles),
        "losses": [epoch["loss"] for epoch in metadata["history"]["curve"]],
        "seconds": metadata["history"]["seconds"],
    }


def _pretrain(
    corpus: SmilesCorpus, settings: TransformerSettings, work_directory: Path
) -> tuple[PretrainingNetwork, TrainingHistory]:
    device, epochs = choose_device(settings.device), settings.pretraining_epochs
    with use_seed(settings.pretraining_seed):
        encoder = SmilesEncoder(settings.width, settings.layers, settings.heads, settings.dropout)
        network = PretrainingNetwork(encoder, settings.multitask * corpus.properties.shape[1]).to(device)
    sequences = [tokenise(smiles) for smiles in corpus.smiles.astype(str)]
    properties = standardise_columns(corpus.properties, compute_column_scales(corpus.properties))
    multiple = 4 if device.type == "cuda" else 1

    def collate(indices: np.ndarray, _: np.random.Generator) -> dict[str, Any]:
        packed = pack_tokens([sequences[index] for index in indices], multiple)
        return to_tensors({**packed, "properties": properties[indices]})

    schedule = create_cosine_schedule(settings.pretraining_rate, epochs, warmup=WARMUP_FRACTION * epochs)
    groups = [ParameterGroup(list(network.parameters()), schedule, settings.weight_decay)]
    shared_setting_names = ("clip_norm", "device", "precision", "cuda_graphs", "checkpoint_seconds")
    trainer_settings = TrainerSettings(
        epochs,
        settings.pretraining_batch_size,
        **{name: getattr(settings, name) for name in shared_setting_names},
    )
    spec = TrainingSpec(network, groups, len(sequences), collate, network)
    return network, train_network(
        spec, trainer_settings, settings.pretraining_seed, work_directory, "Pretraining"
    )
