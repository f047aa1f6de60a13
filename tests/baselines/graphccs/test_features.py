import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem import Crippen

from ccsbench.models import create_model, create_model_from_config
from ccsbench_baselines.graphccs.features import build_ion_graph
from ccsbench_baselines.graphccs.ion_builder import ADDUCT_EDITS
from ccsbench_baselines.graphccs.vocabulary import ATOM_BLOCKS, ATOM_FEATURES, build_edge_features

ACETIC_ACID = "CC(=O)O"
CHARGE, GASTEIGER, LOGP, REFRACTIVITY = 0, 3, 4, 5


def get_block_indices(graph, name):
    """Return each atom's index within the one-hot block `name`."""
    index = list(ATOM_BLOCKS).index(name)
    return (graph["categories"][:, index] - sum(list(ATOM_BLOCKS.values())[:index])).tolist()


def test_feature_widths_match_paper():
    assert (ATOM_FEATURES, build_edge_features().shape[1]) == (150, 18)


def test_build_ion_graph_sodium_site_and_charges():
    graph = build_ion_graph(ACETIC_ACID, "[M+Na]+")
    ((_, _, site, kind),) = graph["edges"][graph["edges"][:, 1] == 8]
    assert site == 3
    assert not build_edge_features()[kind, :4].any()
    assert not graph["values"][:, GASTEIGER].any()
    assert graph["values"][:, CHARGE].nonzero()[0].tolist() == [8]
    assert build_ion_graph(ACETIC_ACID, "[M+H]+")["values"][:, GASTEIGER].all()


def test_build_ion_graph_indanol_atom_features():
    graph = build_ion_graph("Oc1ccc2CCCc2c1", "[M-H]-")
    assert get_block_indices(graph, "ring_size")[:10] == [8, 3, 3, 3, 3, 2, 2, 2, 3, 3]  # none, six, five
    assert get_block_indices(graph, "aromatic")[:6] == [1, 0, 0, 0, 0, 1]  # true comes first
    assert get_block_indices(graph, "donor").count(0) == get_block_indices(graph, "acceptor").count(0) == 1
    assert not any(get_block_indices(graph, "hydrogens"))
    assert np.abs(graph["values"]).max(axis=1) == pytest.approx(1)
    logp, refractivity = Crippen._GetAtomContribs(Chem.AddHs(Chem.MolFromSmiles("Oc1ccccc1")))[0]
    assert graph["values"][0, LOGP] / graph["values"][0, REFRACTIVITY] == pytest.approx(logp / refractivity)


def test_build_ion_graph_encodes_bond_stereo():
    cis, trans = (build_ion_graph(smiles, "[M+H]+")["edges"] for smiles in (r"C/C=C\CO", "C/C=C/CO"))
    stereo_z, stereo_e = 10, 11
    assert build_edge_features()[cis[:, 3]].sum(axis=0)[[stereo_z, stereo_e]].tolist() == [2, 0]
    assert build_edge_features()[trans[:, 3]].sum(axis=0)[[stereo_z, stereo_e]].tolist() == [0, 2]


@pytest.mark.parametrize(
    "smiles", ["C", "C[Se]CCC(N)C(=O)O", "[2H]C([2H])(N)C(=O)O", "FS(F)(F)(F)(F)c1ccccc1"]
)
def test_build_ion_graph_features_are_finite(smiles):
    for adduct in ADDUCT_EDITS:
        assert np.isfinite(build_ion_graph(smiles, adduct)["values"]).all()


@pytest.mark.parametrize(
    ("adduct", "added_atom_count"), [("[M+NH4]+", 5), ("[M+HCOO]-", 4), ("[M+CH3COO]-", 7)]
)
def test_featurise_adduct_hydrogens_except_in_legacy_models(adduct, added_atom_count):
    pytest.importorskip("torch")
    assert len(build_ion_graph(ACETIC_ACID, adduct)["values"]) == 8 + added_atom_count
    legacy_model = create_model_from_config({"model": "graphccs", "seed": 0, "settings": {}})
    ions = pd.DataFrame({"smiles": [ACETIC_ACID], "adduct": adduct})
    assert len(legacy_model.featurise(ions)["values"]) < len(
        create_model("graphccs").featurise(ions)["values"]
    )
