import pytest

from ccsbench.data.curation.pipeline import Curator
from ccsbench.data.curation.quality_metrics import estimate_noise
from ccsbench.data.sources.rows import RawRow

CAFFEINE = "Cn1cnc2c1c(=O)n(C)c(=O)n2C"


def make_row(structure, ccs, **fields):
    return RawRow("lab", "lab.csv", 2, ccs, "[M+H]+", structure, **fields)


def test_estimate_noise_compares_independent_studies():
    rows = [
        make_row("c1ccccc1" + "C" * carbons + end, ccs + carbons, study=study, platform=platform)
        for carbons in range(1, 9)
        for end in ("N", "O", "S", "Cl")
        for ccs, study, platform in ((140, "a", "DTIMS"), (143, "b", "TIMS"), (140, "", "TIMS"))
    ]
    rows += [
        make_row(CAFFEINE, 140, study="a", platform="DTIMS"),
        make_row(CAFFEINE, 140.02, study="b", platform="TIMS"),
    ]
    noise = estimate_noise(Curator(None).check_rows(rows))
    expected = sum(300 / (141.5 + carbons) for carbons in range(1, 9)) / 8
    assert noise["overall"]["pairs"] == 32
    assert noise["overall"]["mean"] == pytest.approx(expected, abs=0.01)
    assert noise["floor"] == pytest.approx(expected / 2**0.5, abs=0.01)
    assert noise["platforms"][0]["offset"] == pytest.approx(expected, abs=0.01)


def test_estimate_noise_ignores_republishing_studies():
    rows = []
    for carbons in range(5, 45):
        ccs, smiles = 100 + 3 * carbons, "C" * carbons + "O"
        copy = ccs if carbons % 4 else ccs + 0.2
        rows += [
            make_row(smiles, ccs, study="a"),
            make_row(smiles, copy, study="a again"),
            make_row(smiles, ccs * 1.02, study="b"),
        ]
    curator = Curator(None)
    curated_rows = curator.check_rows(rows)
    curator.build_records(curated_rows)
    overall = estimate_noise(curated_rows)["overall"]
    assert (overall["pairs"], overall["mean"]) == (80, pytest.approx(1.97, abs=0.02))
