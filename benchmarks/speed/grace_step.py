"""Time a full-size GRACE training step against the padded unimol_tools encoder with the same adapters.

    ccsbench neural prepare grace --split scaffold --out core.npz
    python benchmarks/speed grace_step core.npz [--device cuda --steps 30]

Every implementation trains on the same random batches of 32, collated beforehand, in a process of its own.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch

from ccsbench_baselines.grace.model import GraceModel, resolve_trainer_settings
from ccsbench_baselines.grace.settings import GraceSettings
from ccsbench_baselines.neural.arrays import read_arrays
from ccsbench_baselines.neural.devices import get_device_name
from ccsbench_baselines.neural.model import LabelledIndices
from ccsbench_baselines.neural.training_step import TrainingStep

IMPLEMENTATIONS = {
    "cpu": {
        "unimol_tools, float32": ("padded", None),
        "unimol_tools, bfloat16": ("padded", torch.bfloat16),
        "ccsbench, float32": ("packed", {"precision": "float32"}),
        "ccsbench": ("packed", {}),
    },
    "cuda": {
        "unimol_tools, float16": ("padded", torch.float16),
        "ccsbench, no CUDA graphs": ("packed", {"cuda_graphs": False}),
        "ccsbench": ("packed", {}),
    },
}


def create_model_and_spec(file, device, settings):
    stored, metadata = read_arrays(file, "prepare")
    arrays = {name.removeprefix("input/"): values for name, values in stored.items()}
    split = next(iter(metadata["splits"].values()))
    train = LabelledIndices(*(np.array(split["folds"]["train"][name]) for name in ("row", "ccs")))
    model = GraceModel(GraceSettings(checkpoint="random", device=device, **settings))
    model.learned = split["learned"]
    model.initialise_network()
    return model, model.create_training_spec(arrays, train, train)


def pad_batch(batch):
    """Convert a packed batch to the padded layout of unimol_tools."""
    spans = [
        slice(cls, cls + atoms + 2) for cls, atoms in zip(batch["cls"][:, 0], batch["atoms"], strict=True)
    ]
    return batch | {
        name: torch.nn.utils.rnn.pad_sequence([batch[name][span] for span in spans], batch_first=True)
        for name in ("tokens", "coordinates")
    }


def create_padded_step(network, device, dtype):
    """Return a training step with GRACE's adapters and head, hooked into unimol_tools."""
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests" / "baselines" / "grace"))
    from unimol_oracle import padded_cls, random_unimol

    with tempfile.TemporaryDirectory() as directory:
        unimol = random_unimol(Path(directory)).requires_grad_(False).to(device).train()
    del network.unimol
    device_batch = {}

    def add_offset(_module, _inputs, states):
        return torch.cat(
            [states[:, :1] + network.adduct_offset[device_batch["adduct"], None], states[:, 1:]], 1
        )

    unimol.encoder.emb_layer_norm.register_forward_hook(add_offset)
    for layer, lora in zip(unimol.encoder.layers, network.lora, strict=True):
        layer.self_attn.in_proj.register_forward_hook(
            lambda _, inputs, qkv, lora=lora: lora(inputs[0].flatten(0, 1), qkv.flatten(0, 1)).view_as(qkv)
        )
    optimiser = torch.optim.AdamW(network.parameters(), 1e-5, fused=True)
    scaler = torch.amp.GradScaler(device, enabled=dtype == torch.float16)

    def step(batch, _epoch):
        device_batch.update({name: tensor.to(device) for name, tensor in batch.items()})
        with torch.autocast(device, dtype, enabled=dtype is not None):
            cls = padded_cls(unimol, device_batch["tokens"], device_batch["coordinates"])
            loss = (device_batch["base"] + network.head(cls)[:, 0] - device_batch["ccs"]).square().mean()
        scaler.scale(loss).backward()
        scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()

    return step


def measure_step(file, device, steps, layout, option):
    """Return seconds per step, and peak memory in GB: the process's on a CPU, PyTorch's reserve on a GPU."""
    model, training_spec = create_model_and_spec(file, device, option if layout == "packed" else {})
    rng = np.random.default_rng(0)
    batches = [
        training_spec.collate(rng.choice(training_spec.sample_count, 32, replace=False), rng)
        for _ in range(steps)
    ]
    warmup_batch = training_spec.collate(np.arange(1), rng)
    if layout == "packed":
        step = TrainingStep(training_spec, resolve_trainer_settings(model.settings, model.network))
    else:
        step = create_padded_step(model.network, device, option)
        batches, warmup_batch = [pad_batch(batch) for batch in batches], pad_batch(warmup_batch)
    for batch in batches * 2 if device == "cuda" else [warmup_batch]:  # compiles kernels and captures graphs
        step(batch, 20)
    synchronize = torch.cuda.synchronize if device == "cuda" else lambda: None
    synchronize()
    start_time = time.perf_counter()
    for batch in batches:
        step(batch, 20)
    synchronize()
    seconds = (time.perf_counter() - start_time) / steps
    if device == "cuda":
        return seconds, torch.cuda.max_memory_reserved() / 1e9
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--device", choices=IMPLEMENTATIONS, default="cpu")
    parser.add_argument("--steps", type=int, default=2)
    arguments = parser.parse_args()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__", "torch._dynamo"])
    results = {}
    for name, implementation in IMPLEMENTATIONS[arguments.device].items():
        with ProcessPoolExecutor(1, context) as pool:
            results[name] = pool.submit(
                measure_step, arguments.file, arguments.device, arguments.steps, *implementation
            ).result()
    print(f"{get_device_name(torch.device(arguments.device))}, {torch.get_num_threads()} threads")
    for name, (seconds, peak) in results.items():
        print(
            f"{name:24} {1000 * seconds:9.1f} ms  "
            f"{seconds / results['ccsbench'][0]:5.1f}× ccsbench  {peak:5.1f} GB"
        )
