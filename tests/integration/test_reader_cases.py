"""Small files in the dialects of other programs, as each command reads them. The CCS values are invented."""

from pathlib import Path

import pandas as pd
import pytest

import ccsbench
from ccsbench.data.sources.user_table import read_user_table
from ccsbench.errors import CCSBenchError, InputError

CASES = Path(__file__).parents[1] / "data_files" / "readers"
OTHER_TIME = "other retention time"


def annotate_case(features, candidates="compounds.csv", **options):
    return ccsbench.annotate(CASES / features, CASES / candidates, **options)


@pytest.mark.parametrize(
    ("name", "expected_statuses"),
    [
        ("rt_units.csv", [OTHER_TIME, "match", OTHER_TIME]),
        ("rt_header.csv", [OTHER_TIME]),
        ("minutes.mgf", [OTHER_TIME]),
        ("xcms.csv", ["match"]),
        ("bucket_minutes.csv", ["match"]),
        ("dtccs.csv", ["outside interval"]),
        ("skyline_header.csv", ["outside interval"]),
        ("empty_ccs.csv", ["outside interval"]),
        ("mzmine_mobility.csv", ["match"]),
        ("polarity.csv", ["match", "match"]),
        ("plus_in_negative_mode.mgf", ["match"]),
        ("pepmass_charge.mgf", ["no candidate"]),
        ("global_charge.mgf", ["no candidate", "no candidate", "match"]),
        ("msdial_isotope.txt", ["no candidate", "isotope peak"]),
        ("features.mztab", ["match"]),
    ],
)
def test_annotate_reads_features(name, expected_statuses):
    assert annotate_case(name)["status"].tolist() == expected_statuses


def test_annotate_converts_mobilities():
    assert annotate_case("mzmine_mobility.csv")["feature_ccs"].item() == pytest.approx(139.9, abs=0.05)
    rows = annotate_case("mobility_comma.csv")
    inverse_k0 = ccsbench.mobility_from_ccs(rows["feature_ccs"], rows["feature_mz"])
    assert inverse_k0.round(3).tolist() == [1.402, 1.421]


def test_annotate_rejects_unterminated_spectrum():
    with pytest.raises(InputError, match="line 7: expected END IONS"):
        annotate_case("no_end_ions.mgf")


@pytest.mark.parametrize(
    ("features", "candidates", "adducts", "expected"),
    [
        ("cation.csv", "wide_fields.msp", None, [(0, "match")]),
        ("anion.csv", "wide_fields.msp", None, [(137, "match")]),
        ("tryptophan_features.csv", "pos_neg_sheets.xlsx", None, [(0, "match"), (162, "match")]),
        ("anion.csv", "no_adduct_library.msp", "[M-H]-", [(138, "match"), (160, "outside interval")]),
        ("anion.csv", "ccs_after_peaks.msp", None, [(160, "outside interval")]),
    ],
)
def test_annotate_keeps_listed_ccs_with_its_adduct(features, candidates, adducts, expected):
    rows = annotate_case(features, candidates, adducts=adducts)
    assert list(zip(rows["ccs_measured"].fillna(0), rows["status"], strict=True)) == expected


@pytest.mark.parametrize(
    ("features", "candidates", "fragment"),
    [("caffeine_feature.csv", "helium.csv", "nitrogen"), ("anion.csv", "no_adduct_library.msp", "no adduct")],
)
def test_annotate_notes_unused_listed_ccs(features, candidates, fragment):
    rows = annotate_case(features, candidates)
    assert rows["ccs_measured"].isna().all() and rows["note"].str.contains(fragment).all()


@pytest.mark.parametrize(
    ("candidates", "expected"),
    [
        ("rt_sheets.xlsx", [[140.9, 8], [150.1, 0]]),
        ("no_blank.msp", [[141, 1], [151, 1]]),
        ("mixed_keys.msp", [[141, 1], [151, 1]]),
    ],
)
def test_annotate_reads_each_candidates_ccs_and_time(candidates, expected):
    features = {"mz": [195.0877, 205.0972], "ccs": 145, "rt": 10, "adduct": "[M+H]+"}
    rows = ccsbench.annotate(features, CASES / candidates)
    assert rows[["ccs_measured", "rt_error"]].to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("name", "expected_mz"),
    [
        ("quoted_inchi.mgf", [76.04, 74.02, 98.02]),
        ("accessions.msp", [195.09]),
        ("blank_adduct.msp", [178.05]),
    ],
)
def test_predict_reads_libraries(name, expected_mz):
    rows = ccsbench.predict(CASES / name)
    assert rows["mz"].round(2).tolist() == expected_mz and rows["ccs_pred"].notna().all()


@pytest.mark.parametrize(("name", "sheet"), [("dropped_sheet", "B"), ("hidden", "old"), ("notes", "About")])
def test_predict_names_unread_sheets(name, sheet, capsys):
    assert ccsbench.predict(CASES / f"{name}.xlsx", "[M+H]+")["name"].tolist() == ["caffeine"]
    assert f"sheet {sheet} is not read" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("wide_fields.msp", [("[M+H]+", 141), ("[M+H]+", 146), ("[M-H]-", 137), ("[M-H]-", 149)]),
        ("library.sdf", [("[M+H]+", 141), ("[M-H]-", 136)]),
        ("patroon_suspects.csv", [("[M+H]+", 140)]),
    ],
)
def test_build_reads_values_by_adduct(name, expected, tmp_path):
    records = ccsbench.build(add=CASES / name, name="lab", alone=True, data_dir=tmp_path).records()
    assert sorted(zip(records["adduct"], records["ccs"].round(), strict=True)) == expected


def test_calibrate_keeps_each_sheets_adduct(tmp_path):
    acids = [f"OC(=O){'C' * length}N" for length in range(4, 10)]
    with pd.ExcelWriter(tmp_path / "standards.xlsx") as workbook:
        for sheet, adduct, smiles in (("pos", "[M+H]+", acids[:3]), ("neg", "[M-H]-", acids[3:])):
            frame = pd.DataFrame(
                {"smiles": smiles, f"CCS {adduct}": ccsbench.predict(smiles, adduct)["ccs_pred"]}
            )
            frame.to_excel(workbook, sheet_name=sheet, index=False)
    standards = ccsbench.calibrate(tmp_path / "standards.xlsx").standards
    assert [adduct for _, adduct, _ in standards] == ["[M+H]+"] * 3 + ["[M-H]-"] * 3


def test_build_rejects_predicted_library(tmp_path):
    with pytest.raises(CCSBenchError, match="predicted"):
        ccsbench.build(add=CASES / "predicted.msp", name="lab", alone=True, data_dir=tmp_path)


@pytest.mark.parametrize("format_name", ["mzmine", "msdial", "msp", "skyline", "patroon", "table"])
def test_calibrate_rejects_own_predictions(format_name, tmp_path):
    path = tmp_path / {"msp": "out.msp", "msdial": "out.tsv"}.get(format_name, "out.csv")
    amines = ["C" * length + "N" for length in range(6, 12)]
    [path] = ccsbench.predict_file(amines, path, "[M+H]+", format=format_name, mobility=True)["files"]
    with pytest.raises(InputError, match=r"is predicted|no 'ccs' column"):
        ccsbench.calibrate(path)


def test_read_user_table_keeps_ccs_of_predicted_spectrum():
    row = {"smiles": "NCCO", "adduct": "[M+H]+", "ccs": 115, "comment": "Predicted MS/MS, measured CCS"}
    assert read_user_table(row, "lab", {})[0].rejection_reason == ""
