"""SigmaCCS2 against PyTorch Geometric's NNConv and RDKit's geometry."""

import numpy as np
import pandas as pd
import pytest
from rdkit.Chem import rdMolTransforms

torch = pytest.importorskip("torch")
geometric = pytest.importorskip("torch_geometric.nn")

from ccsbench.chem.conformer_cache import get_or_generate_conformers
from ccsbench.chem.conformers import build_mol_with_conformers
from ccsbench.models import create_model
from ccsbench_baselines.neural.regression import to_tensors
from ccsbench_baselines.sigmaccs2.features import add_line_graph, build_topology

SMILES = ["CC(=O)Oc1ccccc1C(=O)O", "C", "N#CC1CC1", "C[Si](C)(C)Cl", "CS(F)(F)(F)(F)F"]


def create_network_and_batch(smiles):
    model = create_model("sigmaccs2")
    model.learned = {"adducts": ["[M+H]+", "[M+Na]+", "[M-H]-"]}
    arrays = model.get_inputs(pd.DataFrame({"smiles": smiles, "adduct": "[M+H]+"})).arrays
    model.initialise_network()
    batch = to_tensors(model.create_collator(arrays)(np.arange(len(smiles))))
    batch = {
        name: tensor.double() if tensor.is_floating_point() else tensor for name, tensor in batch.items()
    }
    return model.network.double(), batch


@pytest.mark.parametrize("prefix", ["atom", "bond"])
def test_edge_convolution_matches_nnconv(prefix):
    network, batch = create_network_and_batch(SMILES)
    convolution = getattr(network, f"{prefix}_branch").convolution
    edge_network = torch.nn.Sequential(
        torch.nn.Linear(4 if prefix == "atom" else 1, 64), torch.nn.ReLU(), torch.nn.Linear(64, 64 * 64)
    )
    reference = geometric.NNConv(64, 64, edge_network, aggr="mean").double()
    torch.nn.init.normal_(convolution.bias)
    reference.load_state_dict(convolution.state_dict())
    edges, values = batch[f"{prefix}_edges"], batch[f"{prefix}_edge_values"]
    attributes = torch.eye(4).double()[values.long()] if prefix == "atom" else values[:, None]
    inputs = expected = torch.randn(len(batch[f"{prefix}_nodes"]), 64).double().requires_grad_()

    for _ in range(3):
        expected = reference(expected, edges.T, attributes).relu()
    actual = convolution(inputs, edges, values, 3)

    torch.testing.assert_close(actual, expected)
    names = [name for name, _ in convolution.named_parameters()]
    actual_gradients, expected_gradients = (
        torch.autograd.grad(output.sin().sum(), [inputs, *map(module.get_parameter, names)])
        for output, module in ((actual, convolution), (expected, reference))
    )
    torch.testing.assert_close(actual_gradients, expected_gradients)


def test_network_has_published_size():
    network, _ = create_network_and_batch(["CCO"])
    assert sum(parameter.numel() for parameter in network.parameters()) == pytest.approx(740_000, rel=0.005)


def test_network_accepts_graph_without_edges():
    network, batch = create_network_and_batch(SMILES)
    _, methane = create_network_and_batch(["C"])
    torch.testing.assert_close(network(methane)[0], network(batch)[1])


def test_add_line_graph_matches_rdkit_geometry():
    conformers = get_or_generate_conformers(["N#CCO"])["N#CCO"]
    graphs = add_line_graph(build_topology("N#CCO"), conformers)
    mol = build_mol_with_conformers("N#CCO", conformers)
    bonds = [{bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()} for bond in mol.GetBonds()]

    lengths = [rdMolTransforms.GetBondLength(mol.GetConformer(), *bond) for bond in bonds]
    np.testing.assert_allclose(graphs["bond_nodes"][:, 0], lengths, rtol=1e-5)
    assert len(graphs["bond_edges"]) == 2 + 12 + 2  # ordered pairs of bonds at the two carbons and the oxygen
    for (first, second), value in zip(graphs["bond_edges"], graphs["bond_edge_values"], strict=True):
        atoms = (
            *(bonds[first] - bonds[second]),
            *(bonds[first] & bonds[second]),
            *(bonds[second] - bonds[first]),
        )
        assert np.pi - value == pytest.approx(
            rdMolTransforms.GetAngleRad(mol.GetConformer(), *atoms), abs=1e-5
        )
