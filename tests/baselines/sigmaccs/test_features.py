import pytest

torch = pytest.importorskip("torch")


from ccsbench_baselines.neural.graph_batching import FIRST_BOND_KIND
from ccsbench_baselines.sigmaccs.features import build_heavy_atom_graph


def test_build_heavy_atom_graph_bond_orders():
    orders = {
        (i, j): kind - FIRST_BOND_KIND for _, i, j, kind in build_heavy_atom_graph("C(=O)(C#N)[2H]")["edges"]
    }
    assert orders == {(0, 1): 2, (1, 0): 2, (0, 2): 0, (2, 0): 0, (2, 3): 3, (3, 2): 3}
