from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from ccsbench.chem.similarity import compute_nearest_similarity, compute_smiles_fingerprint
from ccsbench.chem.structures import standardize_with_mol
from ccsbench_baselines.ensemble import descriptors
from ccsbench_baselines.ensemble.features import featurise_molecules
from ccsbench_baselines.ensemble.functional_groups import FUNCTIONAL_GROUPS
from ccsbench_baselines.ensemble.graphs import build_stacked_graphs
from ccsbench_baselines.ensemble.training_similarity import build_fingerprint_index
from ccsbench_baselines.fast.augmentation import recombine_molecules

# Reference definitions of rotors and groups. A group's member is the first atom of its pattern.
ROTOR_SMARTS = "[!D1;!X2,!#6]-&!@[!D1;!X2,!#6]"
GROUP_SMARTS = {
    "aromatic": "a", "chain": "[CH2X4R0]", "ring_sp3": "[X4R]", "methyl": "[CH3]", "alkene": "C=C",
    "halogen": "[F,Cl,Br,I]", "oxo": "[OX1]", "hydroxyl": "[OH]", "ether": "[#8X2H0]", "nh": "[#7!H0]",
    "cation": "[+;X4,a,SX3]", "amidine": "[NX2]=C[NX3]", "amine": "[NX3;!$(N[!$([CX4])])]",
    "aromatic_n": "[nX2]", "aniline": "[NX3;$(Na);!$(N*=O)]", "amide": "O=[#6][#7]", "ester": "O=C[OX2H0]",
    "ketone": "O=[#6]([#6])[#6]", "oxo_acid": "[OH,O-][P,S]=O", "carboxyl": "[OH,O-]C=O", "phenol": "[OH]a",
    "acidic_nh": "[#7!H0;a,$(NS=O),$(N(C=O)C=O)]", "sulfonyl": "S(=O)=O", "nitrile": "N#C",
}  # fmt: skip
MOLECULES = [
    "Cn1cnc2c1c(=O)n(C)c(=O)n2C",
    "CC(C)Cc1ccc(cc1)[C@H](C)C(=O)O",
    "CCCCCC/C=C\\CCCCCCCC(=O)OC[C@@H](O)COP(=O)([O-])OCC[N+](C)(C)C",
    "OC[C@H]1OC(O)[C@H](O)[C@@H](O)[C@@H]1O",
    "N#Cc1ccc(cc1)S(=O)(=O)NC(=N)N",
    "OS(=O)(=O)C(F)(F)C(F)(F)F",
    "C1C2CC3CC1CC(C2)C3",
    "[2H]C([2H])([2H])[Se]C",
    "C",
]


@given(st.sampled_from(MOLECULES), st.integers(1, 10_000))
def test_featurise_molecules_is_finite_and_atom_order_invariant(smiles, seed):
    (random_smiles,) = Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 1, randomSeed=seed)
    first, second = featurise_molecules([smiles, random_smiles])
    assert np.isfinite(first.descriptors).all()
    np.testing.assert_allclose(first.descriptors, second.descriptors, atol=1e-4)
    assert sorted(first.to_tokens()) == sorted(compute_smiles_fingerprint(random_smiles))


@pytest.mark.parametrize("smiles", [*MOLECULES[:7], "c1ccccc1-c1ccccc1C#CC1CCCCCCC1"])
def test_build_stacked_graphs_counts_rotors_on_shortest_path(smiles):
    mol = Chem.MolFromSmiles(smiles)
    rotatable = {frozenset(bond) for bond in mol.GetSubstructMatches(Chem.MolFromSmarts(ROTOR_SMARTS))}
    rotor_distances = build_stacked_graphs([mol]).rotor_distances[0]
    for start, end in zip(*np.triu_indices(mol.GetNumAtoms(), 1), strict=True):
        path = Chem.GetShortestPath(mol, int(start), int(end))
        assert rotor_distances[start, end] == sum({a, b} in rotatable for a, b in pairwise(path))


def test_compute_descriptors_amplitude_column_indices():
    (toluene,) = featurise_molecules(["Cc1ccccc1"])
    amplitude_inputs = toluene.descriptors[descriptors.AMPLITUDE_COLUMNS]
    np.testing.assert_allclose(amplitude_inputs, [np.log(9), 0.8, 0.1, 0, 0, 6 / 7, 0, 0], rtol=1e-6)


def test_recombine_molecules_returns_valid_new_molecules():
    parents = MOLECULES * 20
    analogues = recombine_molecules(parents, np.random.default_rng(0))
    assert all(Chem.MolFromSmiles(smiles) and not set(smiles) & set("*.") for smiles in analogues)
    assert len(set(analogues)) > 4 * len(MOLECULES)


def assert_groups_match_smarts(molecules):
    patterns = [Chem.MolFromSmarts(GROUP_SMARTS[name]) for name in FUNCTIONAL_GROUPS]
    for smiles in molecules:
        mol = Chem.MolFromSmiles(smiles)
        expected = [
            sorted({match[0] for match in mol.GetSubstructMatches(pattern, False)}) for pattern in patterns
        ]
        assert [
            np.flatnonzero(row).tolist() for row in build_stacked_graphs([mol]).group_masks[0]
        ] == expected, smiles


def test_match_functional_groups_equals_smarts():
    extra_molecules = [
        "C[S+](C)C",
        "c1cc[o+]cc1",
        "O=C1NC(=O)c2ccccc21",
        "O=[N+]([O-])c1ccc(N)cc1O",
        "CC(=O)c1ccco1",
    ]
    assert_groups_match_smarts([*MOLECULES[:7], *extra_molecules])


@pytest.mark.slow
def test_match_functional_groups_equals_smarts_on_core(core):
    smiles = core.records()["smiles"].drop_duplicates()
    assert_groups_match_smarts(smiles[~smiles.str.contains("[2H]", regex=False)][::4])


def test_featurise_molecules_is_batch_and_input_type_invariant(core):
    structures = core.provenance().query("id != ''")["structure"].drop_duplicates()[::25]
    standardized = [
        pair
        for pair in map(standardize_with_mol, structures[~structures.str.contains(".", regex=False)])
        if not pair[0].isotope_label_count
    ]
    batch_features = featurise_molecules([mol for _, mol in standardized])
    for (structure, _), molecule in zip(standardized, batch_features, strict=True):
        (single,) = featurise_molecules([structure.smiles])
        np.testing.assert_allclose(molecule.descriptors, single.descriptors, atol=1e-6)
        assert sorted(molecule.to_tokens()) == sorted(single.to_tokens())


def test_compute_nearest_similarity_approximates_unfolded_tanimoto():
    long_chain = "C" * 300
    references, queries = (
        [*MOLECULES[:7], long_chain],
        [*recombine_molecules(MOLECULES[:7] * 8, np.random.default_rng(0)), long_chain],
    )
    folded = build_fingerprint_index(featurise_molecules(references)).compute_nearest_similarity(
        featurise_molecules(queries)
    )
    np.testing.assert_allclose(folded, compute_nearest_similarity(queries, references), atol=0.06)
    assert folded[-1] == 1
