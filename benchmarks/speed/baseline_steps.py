"""Time a published-size training step against a conventional implementation, on the same batches.

ccsbench neural prepare graphccs --split random --out runs/graphccs.npz
python benchmarks/speed baseline_steps runs/graphccs.npz [runs/sigmaccs.npz runs/transformer.npz] [--steps N]

DGL and Spektral are not run. The references are plain PyTorch with their data layouts: a tensor for each
edge (GraphCCS), a kernel for each pair of padded atoms (SigmaCCS), and padded strings (the transformer).
SigmaCCS2's reference is PyTorch Geometric's `NNConv` on the whole batch.
On a CPU the times are CPU time, summed over threads.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from ccsbench.models import get_model_class
from ccsbench_baselines.graphccs.vocabulary import ATOM_CATEGORIES
from ccsbench_baselines.neural.arrays import read_arrays
from ccsbench_baselines.neural.devices import get_device, get_device_name, to_device, use_autocast
from ccsbench_baselines.neural.graph_batching import EMPTY, FIRST_BOND_KIND
from ccsbench_baselines.neural.model import LabelledIndices
from ccsbench_baselines.neural.regression import to_tensors
from ccsbench_baselines.neural.training_config import TrainingSpec
from ccsbench_baselines.neural.training_step import TrainingStep
from ccsbench_baselines.sigmaccs2.network import CONVOLUTION_STEPS, HEAD_STEPS


def build_edge_list_graphccs(network, batch):
    slot, target = (batch["kinds"] != EMPTY).nonzero(as_tuple=True)
    source, kinds = batch["neighbours"][slot, target], batch["kinds"][slot, target]
    members = batch["owner"] == batch["ions"][:, None]
    one_hot = F.one_hot(batch["categories"].long(), ATOM_CATEGORIES).sum(dim=1)
    atoms = torch.cat([one_hot, batch["values"]], dim=1)

    def forward():
        states, edge_states = (
            network.embed_atoms(atoms).float(),
            network.embed_edges(network.edge_features[kinds]),
        )
        for linear, scale in zip(network.linears, network.scales, strict=True):
            messages, zeros = states.index_select(0, source) + edge_states, torch.zeros_like(states)
            max_message = zeros.scatter_reduce(
                0, target[:, None].expand_as(messages), messages.detach(), "amax", include_self=False
            )
            weight = (messages - max_message.index_select(0, target)).exp()
            pooled = zeros.index_add(0, target, weight * messages) / zeros.index_add(0, target, weight)
            states = states + scale * network.dropout(F.relu(linear(pooled)))
        summary = members.float() @ states
        for step in network.readout:
            summary = step(summary, states, members)
        return network.head(summary)

    return forward


def build_dense_sigmaccs(network, batch):
    molecule_index, count = batch["owner"], len(batch["adducts"])
    atoms = pad_sequence(
        [batch["atoms"][molecule_index == index] for index in range(count)], batch_first=True
    )
    local = torch.cat([torch.arange(int((molecule_index == index).sum())) for index in range(count)]).to(
        molecule_index.device
    )
    slot, atom = (batch["kinds"] >= FIRST_BOND_KIND).nonzero(as_tuple=True)
    bonds = atoms.new_zeros(count, atoms.shape[1], atoms.shape[1], 4)
    order = batch["kinds"][slot, atom] - FIRST_BOND_KIND
    bonds[molecule_index[atom], local[atom], local[batch["neighbours"][slot, atom]], order] = 1

    def forward():
        states = atoms
        for layer, convolution in enumerate(network.convolutions):
            hidden = bonds
            for weight, bias in zip(network.kernel_weights, network.kernel_biases, strict=True):
                hidden = F.relu(hidden @ weight[layer] + bias[layer, 0])
            kernels = (hidden @ convolution.kernel_weight + convolution.kernel_bias) * bonds.sum(
                3, keepdim=True
            )
            received = torch.einsum("bijfc,bjf->bic", kernels.unflatten(3, convolution.root.shape), states)
            states = F.relu(states @ convolution.root + received + convolution.bias)
        values = torch.cat([batch["adducts"], states.sum(dim=1)], dim=1)
        for weight, bias in zip(network.dense_weights, network.dense_biases, strict=True):
            values = F.relu(values @ weight + bias)
        return values @ network.output_weight + network.output_bias

    return forward


def build_padded_transformer(network, batch):
    strings = [batch["tokens"][batch["owner"] == index] for index in range(len(batch["mass"]))]
    tokens = pad_sequence(strings, batch_first=True)
    is_token = (tokens > 0)[..., None]

    def forward():
        states = network.encoder.tokens(tokens) + network.encoder.positions.weight[: tokens.shape[1]]
        states = network.encoder.norm(network.reference(states, src_key_padding_mask=tokens == 0))
        pooled = (states * is_token).sum(dim=1) / is_token.sum(dim=1)
        return network.head(torch.cat([pooled, network.adducts(batch["adduct"]), batch["mass"][:, None]], 1))

    return forward


def build_nnconv_sigmaccs2(network, batch):
    from torch_geometric.nn import NNConv, global_add_pool

    branches = []
    for branch in (network.atom_branch, network.bond_branch):
        nodes, edges, values, owners = (
            batch[f"{branch.prefix}_{name}"] for name in ("nodes", "edges", "edge_values", "owners")
        )
        attributes = values[:, None] if values.is_floating_point() else F.one_hot(values.long(), 4).float()
        width = len(branch.convolution.bias)
        convolution = NNConv(width, width, branch.convolution.nn, aggr="mean")
        convolution.lin.weight, convolution.bias = branch.convolution.lin.weight, branch.convolution.bias
        branches.append((branch.embed, convolution, nodes, edges.T.contiguous(), attributes, owners))

    def forward():
        sums = []
        for embed, convolution, nodes, edge_index, attributes, owners in branches:
            states = F.relu(embed(nodes))
            for _ in range(CONVOLUTION_STEPS):
                states = F.relu(convolution(states, edge_index, attributes))
            sums.append(global_add_pool(states, owners, len(batch["adducts"])))
        hidden = F.relu(network.combine(torch.cat([*sums, batch["adducts"]], dim=1)))
        for _ in range(HEAD_STEPS):
            hidden = F.relu(network.shared(hidden))
        return network.output(hidden)

    return forward


REFERENCE_BUILDERS = {
    "sigmaccs2": build_nnconv_sigmaccs2,
    "graphccs": build_edge_list_graphccs,
    "sigmaccs": build_dense_sigmaccs,
    "transformer": build_padded_transformer,
}


def create_untrained_model(file: Path, device: str):
    """Return the model's name, the initialised model, its arrays, and the first split's training indices."""
    stored, metadata = read_arrays(file, "prepare")
    arrays = {name.removeprefix("input/"): values for name, values in stored.items()}
    split, model_class = next(iter(metadata["splits"].values())), get_model_class(metadata["model"])
    extra = {"pretraining_epochs": 0} if metadata["model"] == "transformer" else {}
    model = model_class(model_class.Settings(epochs=0, device=device, **extra))
    model.learned = split["learned"]
    train = LabelledIndices(*(np.array(split["folds"]["train"][column]) for column in ("row", "ccs")))
    with tempfile.TemporaryDirectory() as work_directory:
        model.fit_arrays(arrays, train, train, Path(work_directory))
    model.settings = model_class.Settings(device=device)
    return metadata["model"], model, arrays, train.indices[model.get_supported_mask(arrays)[train.indices]]


def measure_milliseconds(step, batches, device: torch.device) -> float:
    for batch in batches * 2 if device.type == "cuda" else batches[:1]:  # compile, capture, allocate
        step(batch)
    torch.get_device_module(device).synchronize()
    clock = time.perf_counter if device.type == "cuda" else time.process_time
    start_time = clock()
    for batch in batches:
        step(batch)
    torch.get_device_module(device).synchronize()
    return 1000 * (clock() - start_time) / len(batches)


def measure_model(file: Path, steps: int, device_setting: str) -> dict:
    name, model, arrays, rows = create_untrained_model(file, device_setting)
    network, settings, device = model.network.train(), model.settings, get_device(model.network)
    index_batches = list(np.random.default_rng(0).choice(rows, (steps, settings.batch_size)))
    collate = model.create_collator(arrays)
    training_spec = TrainingSpec(
        network, model.get_parameter_groups(), 0, collate, lambda batch: network(batch).square().mean()
    )
    training_step = TrainingStep(training_spec, settings)
    step_ms = measure_milliseconds(
        lambda indices: training_step(to_tensors(collate(indices)), 0), index_batches, device
    )
    collation_ms = measure_milliseconds(collate, index_batches, device)

    if name == "transformer":
        layer = nn.TransformerEncoderLayer(256, 8, 1024, 0.1, "gelu", batch_first=True, norm_first=True)
        network.reference = nn.TransformerEncoder(layer, 6, enable_nested_tensor=False).to(device)
    optimiser = torch.optim.Adam(network.parameters(), 1e-5, fused=True)

    def run_reference_step(forward) -> None:
        with use_autocast(device, settings.precision):
            loss = forward().float().square().mean()
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()

    # The reference's batches are already on the device; the package's step includes collating and copying.
    forward_functions = [
        REFERENCE_BUILDERS[name](network, to_device(to_tensors(collate(indices)), device))
        for indices in index_batches
    ]
    reference_ms = measure_milliseconds(run_reference_step, forward_functions, device)
    return {
        "model": name, "device": get_device_name(device), "step_ms": step_ms, "collation_ms": collation_ms,
        "reference_ms": reference_ms, "ratio": reference_ms / step_ms,
        "ions_per_s": 1000 * settings.batch_size / step_ms,
    }  # fmt: skip


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    results = [measure_model(file, arguments.steps, arguments.device) for file in arguments.files]
    print(pd.DataFrame(results).round(2).to_string(index=False))
