import pytest

import ccsbench


@pytest.mark.parametrize(
    ("mz", "inverse_k0", "ccs"),
    [(622.0290, 0.9848, 202.96), (922.0098, 1.1895, 243.64), (1221.9906, 1.3820, 282.20)],
)
def test_mobility_conversion_matches_tune_mix(mz, inverse_k0, ccs):
    """Compare Bruker's reference mobilities with the drift-tube expected_ccs of Stow et al. (2017)."""
    assert ccsbench.ccs_from_mobility(inverse_k0, mz) == pytest.approx(ccs, rel=0.01)
    assert ccsbench.mobility_from_ccs(ccs, mz, -1) == pytest.approx(inverse_k0, rel=0.01)


def test_ccs_from_mobility_matches_openms_and_alphatims():
    reduced_mass = 1000 * 28.0134 / 1028.0134
    assert ccsbench.ccs_from_mobility(1, 500, 2) == pytest.approx(
        2 * 1059.62245 / reduced_mass**0.5, rel=5e-4
    )
