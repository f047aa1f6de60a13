"""Each network against a naive implementation of its published equations, and its invariances."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch.nn import functional as F

from ccsbench_baselines.graphccs.features import build_ion_graph
from ccsbench_baselines.graphccs.network import GraphCCSNetwork
from ccsbench_baselines.neural.graph_batching import FIRST_BOND_KIND, SELF_LOOP, pack_graphs
from ccsbench_baselines.sigmaccs.features import build_heavy_atom_graph
from ccsbench_baselines.sigmaccs.network import SigmaCCSNetwork
from ccsbench_baselines.transformer.network import CCSNetwork, SmilesEncoder
from ccsbench_baselines.transformer.tokenizer import pack_tokens, tokenise

SMILES = ["CC(=O)O", "N#Cc1ccccc1/C=C/CO", "C", "FS(F)(F)(F)(F)c1ccccc1", "NCCS(=O)(=O)O"]
ADDUCTS = ["[M-H]-", "[M+H]+", "[M+Na]+", "[M+H]+", "[M+HCOO]-"]


def to_double_tensors(arrays):
    converted = {name: torch.tensor(values) for name, values in arrays.items()}
    return {name: t.double() if t.is_floating_point() else t for name, t in converted.items()}


def initialise_randomly(network):
    torch.manual_seed(0)
    for parameter in network.double().parameters():
        parameter.data.normal_(0.02, 0.3)
    return network.eval()


def shuffle_atoms(graph, seed):
    order = np.random.default_rng(seed).permutation(len(next(iter(graph.values()))))
    edges = graph["edges"].copy()
    edges[:, 1:3] = np.argsort(order)[edges[:, 1:3]]
    return {name: edges if name == "edges" else values[order] for name, values in graph.items()}


def assert_same_values_and_gradients(network, actual, expected):
    assert actual.std() > 1e-3
    torch.testing.assert_close(actual, expected)
    parameters = list(network.parameters())
    torch.testing.assert_close(
        *(torch.autograd.grad(y.square().sum(), parameters) for y in (actual, expected))
    )


def run_reference_graphccs(network, graph):
    graph = to_double_tensors(graph)
    one_hot = F.one_hot(graph["categories"].long(), 142).sum(dim=1)
    h = network.embed_atoms(torch.cat([one_hot, graph["values"]], dim=1))
    incoming_edges = [
        [(i, SELF_LOOP), *((j, kind) for _, atom, j, kind in graph["edges"].tolist() if atom == i)]
        for i in range(len(h))
    ]
    e = network.embed_edges(network.edge_features)
    for linear, scale in zip(network.linears, network.scales, strict=True):
        messages = [torch.stack([h[j] + e[kind] for j, kind in edges]) for edges in incoming_edges]
        h = h + scale * F.relu(linear(torch.stack([(m.softmax(dim=0) * m).sum(dim=0) for m in messages])))
    s = h.sum(dim=0)
    for step in network.readout:
        alpha = F.leaky_relu(step.score(torch.cat([F.relu(s).expand_as(h), h], dim=1)), 0.01).softmax(dim=0)
        s = step.gru(F.elu((alpha * step.project(h)).sum(dim=0)), s)
    return network.head(s)[0]


def test_graphccs_network_matches_reference():
    network = initialise_randomly(GraphCCSNetwork(width=8, layers=3, head_width=16, dropout=0.1))
    graphs = [build_ion_graph(*ion) for ion in zip(SMILES, ADDUCTS, strict=True)]
    batch = pack_graphs([shuffle_atoms(graph, seed) for seed, graph in enumerate(graphs)], multiple=64)
    actual = network(to_double_tensors({**batch, "ions": np.arange(len(graphs))}))
    assert_same_values_and_gradients(
        network, actual, torch.stack([run_reference_graphccs(network, g) for g in graphs])
    )


def run_reference_sigmaccs(network, graph, adduct):
    h = torch.tensor(graph["atoms"])
    for layer, convolution in enumerate(network.convolutions):
        total = list(h @ convolution.root + convolution.bias)
        for _, i, j, kind in graph["edges"].tolist():
            edge = F.one_hot(torch.tensor(kind - FIRST_BOND_KIND), 4).double()
            for weight, bias in zip(network.kernel_weights, network.kernel_biases, strict=True):
                edge = F.relu(edge @ weight[layer] + bias[layer, 0])
            kernel = edge @ convolution.kernel_weight + convolution.kernel_bias
            total[i] = total[i] + h[j] @ kernel.view(-1, 16)
        h = F.relu(torch.stack(total))
    values = torch.cat([torch.tensor(adduct), h.sum(dim=0)])
    for weight, bias in zip(network.dense_weights, network.dense_biases, strict=True):
        values = F.relu(values @ weight + bias)
    return F.relu(values @ network.output_weight + network.output_bias)[0]


def test_sigmaccs_network_matches_reference():
    network = initialise_randomly(SigmaCCSNetwork(atom_features=9, adducts=3, width=8, layers=2, mean_ccs=0))
    network.output_weight.data.abs_()
    graphs = [
        {"atoms": g["fixed"].astype(float), "edges": g["edges"]} for g in map(build_heavy_atom_graph, SMILES)
    ]
    adducts = np.eye(3)[[0, 1, 2, 1, 0]]
    batch = pack_graphs([shuffle_atoms(graph, seed) for seed, graph in enumerate(graphs)], multiple=64)
    expected = torch.stack(
        [run_reference_sigmaccs(network, *ion) for ion in zip(graphs, adducts, strict=True)]
    )
    assert_same_values_and_gradients(
        network, network(to_double_tensors({**batch, "adducts": adducts})), expected
    )


def test_smiles_encoder_matches_pytorch_encoder():
    encoder = initialise_randomly(SmilesEncoder(width=16, layers=2, heads=4, dropout=0.1))
    sequences = [tokenise(smiles) for smiles in SMILES * 3]
    batch = to_double_tensors(pack_tokens(sequences))
    packed = encoder(batch)
    reference = torch.nn.TransformerEncoderLayer(16, 4, 64, 0, "gelu", norm_first=True).double()
    for index, sequence in enumerate(sequences):
        states = encoder.tokens(torch.tensor(sequence).long()) + encoder.positions.weight[: len(sequence)]
        for layer in encoder.layers:
            reference.norm1, projection = layer.query_key_value
            reference.self_attn.in_proj_weight, reference.self_attn.in_proj_bias = projection.parameters()
            reference.self_attn.out_proj = layer.output
            reference.norm2, reference.linear1, _, reference.linear2 = layer.feed_forward
            states = reference(states)
        torch.testing.assert_close(packed[batch["owner"] == index], encoder.norm(states))


def test_ccs_network_with_geometry_is_batch_invariant():
    network = initialise_randomly(
        CCSNetwork(SmilesEncoder(16, 2, 4, 0.1), adducts=1, instruments=0, shape_features=3)
    )
    shapes = np.random.default_rng(0).normal(size=(len(SMILES), 3))

    def predict(indices, shapes):
        packed = pack_tokens(
            [tokenise(SMILES[ion_index], geometry=True) for ion_index in indices], multiple=2
        )
        ion_features = {"adduct": np.zeros(len(indices), int), "mass": np.ones(len(indices))}
        return network(to_double_tensors({**packed, **ion_features, "shape": shapes[indices]}))

    indices = list(range(len(SMILES)))
    torch.testing.assert_close(
        predict(indices, shapes), torch.cat([predict([ion_index], shapes) for ion_index in indices])
    )
    assert (predict(indices, shapes) != predict(indices, -shapes)).all()
