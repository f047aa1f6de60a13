import pandas as pd
import pytest

import ccsbench
from ccsbench.data.edition.measurement_index import find_measurement_index
from ccsbench.inference.nearest_neighbours import find_similar_molecules

STANDARDS = pd.DataFrame(
    [
        ("hexanoic acid", "CCCCCC(=O)O", "[M-H]-", 128.0),
        ("heptanoic acid", "CCCCCCC(=O)O", "[M-H]-", 133.0),
        ("heptanoic acid", "CCCCCCC(=O)O", "[M+Na]+", 137.0),
        ("benzoic acid", "OC(=O)c1ccccc1", "[M-H]-", 119.0),
        ("quinoline", "c1ccc2ncccc2c1", "[M+H]+", 123.0),
    ],
    columns=["name", "smiles", "adduct", "ccs"],
)


@pytest.fixture
def measurement_index(tmp_path):
    ccsbench.build(add=STANDARDS, name="lab", alone=True, data_dir=tmp_path)
    return find_measurement_index(data_dir=tmp_path)


def test_find_similar_molecules_orders_other_skeletons(measurement_index):
    ions = find_similar_molecules("CCCCCC(=O)O", measurement_index, 2)
    assert ions[["name", "ccs"]].to_numpy().tolist() == [
        ["heptanoic acid", 133.0],
        ["heptanoic acid", 137.0],
        ["benzoic acid", 119.0],
    ]


def test_find_measurement_index_is_reused_until_rebuild(measurement_index, tmp_path):
    assert len(measurement_index.ions) == 5
    assert find_measurement_index(data_dir=tmp_path) is measurement_index
    ccsbench.build(add=STANDARDS[:3], name="lab", alone=True, replace=True, data_dir=tmp_path)
    assert len(find_measurement_index(data_dir=tmp_path).ions) == 3
