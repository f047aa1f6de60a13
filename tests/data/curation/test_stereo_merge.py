import pytest

from ccsbench.data.curation.pipeline import Curator
from ccsbench.data.sources.rows import RawRow

UNSPECIFIED, THREO, ALLO = "CC(O)C(N)C(=O)O", "C[C@@H](O)[C@H](N)C(=O)O", "C[C@H](O)[C@H](N)C(=O)O"


def make_row(structure, ccs, adduct="[M+H]+", **fields):
    return RawRow("lab", "lab.csv", 2, ccs, adduct, structure, **fields)


def curate_rows(*rows, **options):
    curator = Curator(None, **options)
    curated_rows = curator.check_rows(rows)
    return curator.build_records(curated_rows).set_index("smiles"), curated_rows


def test_merge_less_specific_ions_requires_same_adduct():
    records, _ = curate_rows(
        make_row(THREO, 124, name="L-Thr"),
        make_row(UNSPECIFIED, 126, name="DL-Thr"),
        make_row(UNSPECIFIED, 130, "[M+Na]+"),
    )
    assert records.loc[THREO, ["ccs", "n_values", "name"]].tolist() == [125, 2, "L-Thr"]
    assert records.loc[UNSPECIFIED, "adduct"] == "[M+Na]+"


@pytest.mark.parametrize(
    ("unspecified_row", "expected"),
    [
        (make_row(UNSPECIFIED, 126.02), ALLO),
        (make_row(UNSPECIFIED, 125.5, name="threonine"), THREO),
        (make_row(UNSPECIFIED, 124.5, study="b"), ALLO),
        (make_row(UNSPECIFIED, 124.5), "ambiguous_stereoisomer"),
        (make_row(UNSPECIFIED, 135, name="threonine"), "disagrees_with_stereoisomer"),
    ],
)
def test_merge_less_specific_ions_selects_isomer_by_evidence(unspecified_row, expected):
    records, (*_, curated_row) = curate_rows(
        make_row(THREO, 124, name="Threonine", study="a"), make_row(ALLO, 126, study="b"), unspecified_row
    )
    assert set(records.index) == {THREO, ALLO}
    assert expected == (
        curated_row.reason if curated_row.status == "rejected" else curated_row.structure.smiles
    )
