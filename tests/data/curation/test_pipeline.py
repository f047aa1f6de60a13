import pytest

from ccsbench.chem.adducts import MAIN_ADDUCTS
from ccsbench.data.curation.deduplication import deduplicate_values
from ccsbench.data.curation.pipeline import Curator
from ccsbench.data.sources.rows import RawRow

CAFFEINE, CAFFEINE_KEY = "Cn1cnc2c1c(=O)n(C)c(=O)n2C", "RYYVLZVUVIJVGH-UHFFFAOYSA-N"


def make_row(ccs=140.0, adduct="[M+H]+", structure=CAFFEINE, **fields):
    return RawRow("lab", "lab.csv", 2, ccs, adduct, structure, **fields)


def curate_rows(*rows, **options):
    curator = Curator(MAIN_ADDUCTS, **options)
    curated_rows = curator.check_rows(rows)
    return curator.build_records(curated_rows), [curated_row.reason for curated_row in curated_rows]


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        (make_row(mz=195.09, formula="C8H10N4O2"), "only_value"),
        (make_row(structure=CAFFEINE + ".Cl", formula="C8H11ClN4O2"), "only_value"),
        (make_row(ccs=115, structure="NCCO.Cc1ccc(cc1)S(=O)(=O)O", mz=62.06), "only_value"),
        (make_row(ccs=170, structure="Ic1cc(I)c(O)c(I)c1"), "only_value"),
        (make_row(mz=196.09), "mz_mismatch"),
        (make_row(formula="C8H12N4O2"), "formula_mismatch"),
        (make_row(ccs=0), "invalid_ccs"),
        (make_row(ccs=float("nan")), "invalid_ccs"),
        (make_row(ccs=1.4), "implausible_ccs"),
        (make_row(ccs=180, may_be_dimer=True), "dimer"),
        (make_row(adduct="M"), "invalid_adduct"),
        (make_row(adduct="[M+K]+"), "other_adduct"),
        (make_row(structure=""), "needs_structure"),
        (make_row(structure="C1CC"), "invalid_structure"),
        (make_row(structure="C[N+](C)(C)CCO"), "charge_mismatch"),
        (make_row(rejection_reason="predicted_value"), "predicted_value"),
    ],
)
def test_curator_sets_reason(raw, reason):
    records, reasons = curate_rows(raw)
    assert reasons == [reason]
    assert len(records) == (reason == "only_value")


def test_curator_copies_structure_by_inchikey():
    records, _ = curate_rows(make_row(), make_row(150, "[M+Na]+", "", inchikey=CAFFEINE_KEY))
    assert records["inchikey"].tolist() == [CAFFEINE_KEY] * 2


def test_curator_rejects_copies_of_rejected_rows():
    rows = make_row(mz=300.0), make_row(140.03, derived=True), make_row(141.5, derived=True)
    assert curate_rows(*rows)[1] == ["mz_mismatch", "copies_rejected_row", "copies_rejected_row"]
    assert len(curate_rows(*rows, as_in_paper=True)[0]) == 1


def test_curator_prefers_primary_over_derived_values():
    records, reasons = curate_rows(make_row(140), make_row(142, derived=True), make_row(160, derived=True))
    assert (records["ccs"].tolist(), reasons) == ([140], ["only_value", "republished", "superseded"])
    assert curate_rows(make_row(142, derived=True))[0]["ccs"].tolist() == [142]


def test_curator_counts_republished_values_once():
    assert deduplicate_values([140.04, 140.0, 140.0, 140.1]) == pytest.approx([140.02, 140.1])
    assert set(curate_rows(make_row(140), make_row(140), make_row(140.03), make_row(150))[1]) == {
        "conflicting_values"
    }


def test_curator_marks_sum_composition_as_inferred():
    lipid = {"ccs": 170, "adduct": "[M-H]-", "structure": "CCCCCCCCC=CCCCCCCCC(=O)O"}
    assert curate_rows(make_row(**lipid, name="FA 18:1"))[0]["inferred"].item()
    assert not curate_rows(make_row(**lipid, name="oleic acid"))[0]["inferred"].item()


def test_curator_labels_with_majority_median():
    values = [139.2, 140.3, 140.65, 141.1, 141.5, 150.0, 128.0]
    derived = [make_row(ccs=140.9, derived=True), make_row(ccs=147.0, derived=True)]
    records, reasons = curate_rows(*map(make_row, values), *derived)
    assert records[["ccs", "n_values", "spread"]].to_numpy().tolist() == [[140.65, 5, 2.3]]
    assert reasons == [
        *("agrees", "agrees", "nearest_to_median", "agrees", "agrees", "outlier", "outlier"),
        *("republished", "superseded"),
    ]
    assert set(curate_rows(*map(make_row, values), as_in_paper=True)[1]) == {"conflicting_values"}
    assert curate_rows(make_row(140.0), make_row(141.0, derived=True), as_in_paper=True)[0][
        "ccs"
    ].tolist() == [140.5]
