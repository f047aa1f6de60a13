import pandas as pd
import pytest

from ccsbench.annotation.feature_reader import read_features
from ccsbench.errors import InputError


def read_row(**cells):
    return read_features({"mz": 195.0877, "adduct": "[M+H]+", **cells}, None, (), False).iloc[0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"Peak ID": 1, "Isotope": "2"}, "isotope peak"),
        ({"Alignment ID": 1, "Isotope tracking weight number": "1"}, "isotope peak"),
        ({"isotopes": "[12][M+1]+"}, "isotope peak"),
        ({"Peak ID": 1, "Isotope": "0"}, ""),
        ({"isotopes": "[12][M]+"}, ""),
        ({"isotopes": "3"}, ""),  # a count of peaks
    ],
)
def test_read_features_marks_isotope_peaks(cells, expected):
    assert read_row(**cells)["skip_reason"] == expected


def test_read_features_marks_isotope_spectrum(tmp_path):
    (tmp_path / "peaks.msp").write_text(
        "NAME: Unknown\nPRECURSORMZ: 196.09\nCOMMENT: |PEAKID=1|ISOTOPE=M+1\n"
    )
    assert read_features(tmp_path / "peaks.msp", None, (), False)["skip_reason"].item() == "isotope peak"


def test_read_features_takes_own_adducts_ccs():
    assert read_row(**{"CCS [M+Na]+": 150, "CCS [M+H]+": 140, "M-F": 9})["feature_ccs"] == 140
    row = read_row(**{"CCS [M+Na]+": 150})
    assert pd.isna(row["feature_ccs"]) and (row["feature_mz"], row["search_adducts"]) == (
        195.0877,
        ("[M+H]+",),
    )


def test_read_features_excludes_helium_ccs():
    row = read_row(ccs=75, gas="He")
    assert pd.isna(row["feature_ccs"]) and "nitrogen" in row["note"]


@pytest.mark.parametrize("cells", [{"rt": "late"}, {"ccs": "140;150"}])
def test_read_features_rejects_invalid_cell(cells):
    with pytest.raises(InputError, match="row 1"):
        read_row(**cells)


def test_read_features_searches_both_for_unknown_polarity():
    features = read_features({"mz": [100, 200], "polarity": ["positive", "switching"]}, None, (), False)
    assert {"[M+H]+", "[M-H]-"} <= set(features["search_adducts"][2]) and "switching" in features["note"][2]


def test_read_features_joins_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "peaks.xlsx") as workbook:
        for sheet, time_header, adduct in (("pos", "RT (min)", "M+H"), ("neg", "RT (s)", "M-H")):
            frame = pd.DataFrame({"mz": [100], time_header: 30, "adduct": adduct})
            frame.to_excel(workbook, sheet_name=sheet, index=False)
    features = read_features(tmp_path / "peaks.xlsx", None, (), False)
    expected = [[30, "sheet pos, row 2"], [0.5, "sheet neg, row 2"]]
    assert features.index.is_unique and features[["feature_rt", "note"]].to_numpy().tolist() == expected


@pytest.mark.parametrize("header", ["Metabolite name", "Feature", "compound"])
def test_read_features_keeps_names(header):
    assert read_row(**{header: "peak A"})["feature_name"] == "peak A"
