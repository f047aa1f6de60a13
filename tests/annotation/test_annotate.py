import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ccsbench
from ccsbench.errors import (
    InputError,
)

# The first two are isomers of C10H17N.
CANDIDATES = pd.DataFrame(
    {
        "name": ["chain", "amantadine", "choline", "broken"],
        "smiles": ["CCCCCCCC=CC#N", "NC12CC3CC(CC(C3)C1)C2", "C[N+](C)(C)CCO", "C1CC"],
    }
)
PROTONATED_MZ, SODIATED_MZ = 152.1434, 174.1253


@pytest.fixture(scope="module")
def predictions():
    return ccsbench.predict(CANDIDATES[:2], "[M+H]+").set_index("name")


def annotate_with_candidates(features, **options):
    return ccsbench.annotate(features, CANDIDATES[:3], **options)


def test_annotate_uses_each_candidates_interval(predictions):
    bounds = [*predictions["ccs_high"], *predictions["ccs_low"]]
    features = pd.DataFrame(
        {
            "mz": PROTONATED_MZ,
            "adduct": "M+H",
            "ccs": [bound + step for bound in bounds for step in (-0.05, 0.05)],
        }
    )
    rows = annotate_with_candidates(features)
    intervals = predictions.loc[rows["name"]].set_axis(rows.index)
    is_inside = rows["feature_ccs"].between(intervals["ccs_low"], intervals["ccs_high"])
    assert list(rows["status"]) == ["match" if is_match else "outside interval" for is_match in is_inside]
    assert list(rows["rank"]) == [1, 2] * 8
    assert (is_inside[::2].to_numpy() >= is_inside[1::2].to_numpy()).all()
    totals, has_match = (
        rows.groupby("feature_row")["score"].sum(),
        is_inside.groupby(rows["feature_row"]).any(),
    )
    assert totals[has_match].to_numpy() == pytest.approx(1, abs=1e-3)
    assert 0 < totals[~has_match].max() < 0.15


def test_annotate_scores_by_student_t_likelihood():
    rows = annotate_with_candidates(pd.DataFrame({"mz": [PROTONATED_MZ], "ccs": 136.0}), polarity="positive")
    scale = np.log(rows["ccs_high"] / rows["ccs_pred"]) / stats.t.ppf(0.975, 4)
    density = stats.t.pdf(np.log(136), 4, np.log(rows["ccs_pred"]), scale)
    assert rows["score"].to_numpy() == pytest.approx(density / density.sum(), abs=1e-3)


def test_annotate_keeps_unmatched_features_and_unreadable_candidates():
    features = pd.DataFrame({"mz": [500, None, 104.107], "adduct": "[M+H]+", "ccs": [200, 200, -1]})
    rows = ccsbench.annotate(features, CANDIDATES)
    assert list(rows["status"]) == ["no candidate", "no m/z", "m/z only", "unreadable candidate"]
    assert list(rows.loc[2, ["name", "adduct"]]) == ["choline", "[M]+"]
    assert list(annotate_with_candidates(features[:1])["status"]) == ["no candidate"]
    assert annotate_with_candidates(features[:0]).empty


def test_annotate_searches_unlabelled_feature_by_polarity():
    unlabelled = pd.DataFrame({"mz": [SODIATED_MZ], "ccs": 140})
    assert set(annotate_with_candidates(unlabelled, polarity="positive")["adduct"]) == {"[M+Na]+"}
    assert set(annotate_with_candidates(unlabelled, polarity="negative")["status"]) == {"no candidate"}
    with pytest.raises(InputError, match="row 1: it has no adduct"):
        annotate_with_candidates(unlabelled)
    mislabelled = unlabelled.assign(adduct="[M+H]+")
    assert set(annotate_with_candidates(mislabelled)["status"]) == {"no candidate"}
    assert set(annotate_with_candidates(mislabelled, ignore_adducts=True)["adduct"]) == {"[M+Na]+"}


@pytest.mark.parametrize(
    "text",
    [
        "id,compound_db_identity:ccs,datafile:a:ccs,mz,ion_mobility,ccs,ion_identities:ion_identities\n"
        f"7,1,2,{PROTONATED_MZ},0.6,131.5,[M+H]+\n8,,,{SODIATED_MZ},,,\n",
        f"row ID,row m/z,row retention time,row CCS,best ion,\n"
        f"7,{PROTONATED_MZ},1,131.5,[M+H]+,\n8,{SODIATED_MZ},1,,,\n",
        "\t\t\t\tClass\ta\n" * 4 + "Alignment ID\tReference CCS\tAverage Mz\tAverage CCS\tAdduct type\ta\n"
        f"7\t1\t{PROTONATED_MZ}\t131.5\t[M+H]+\t9\n8\tnull\t{SODIATED_MZ}\tnull\t[M+Na]+\t9\n",
        f"Peak ID\tPrecursor m/z\tCCS\tAdduct\n"
        f"7\t{PROTONATED_MZ}\t131.5\t[M+H]+\n8\t{SODIATED_MZ}\t0\t[M+Na]+\n",
    ],
    ids=["mzmine", "mzmine legacy", "MS-DIAL alignment", "MS-DIAL peaks"],
)
def test_annotate_reads_mzmine_and_ms_dial_exports(tmp_path, text):
    (tmp_path / "features.txt").write_text(text)
    rows = annotate_with_candidates(tmp_path / "features.txt").drop_duplicates("feature_row")
    actual = rows[["feature_id", "adduct", "feature_ccs"]].fillna(0).to_numpy().tolist()
    assert actual == [["7", "[M+H]+", 131.5], ["8", "[M+Na]+", 0]]


def test_annotate_command_writes_ranked_table(cli, tmp_path):
    (tmp_path / "features.csv").write_text("m/z;CCS;Adduct\n760,5851;285,0;M+H\n")
    (tmp_path / "lipids.txt").write_text("PC 34:1\nPE 37:1\nPC 34:2\n")
    process = cli("annotate", "features.csv", "--candidates", "lipids.txt", "--out", "ranked.csv", "--json")
    assert json.loads(process.stdout)["features"] == 1
    assert set(pd.read_csv(tmp_path / "ranked.csv")["name"]) == {"PC 34:1", "PE 37:1"}


def test_annotate_penalizes_mz_error_in_ppm():
    # Glutamine and lysine differ by 0.03638 in m/z. Without a CCS, only m/z separates them.
    features = pd.DataFrame({"mz": [147.0864], "adduct": "[M+H]+"})
    rows = ccsbench.annotate(features, ["NCCCCC(N)C(=O)O", "NC(=O)CCC(N)C(=O)O"], mz_tolerance=0.04)
    assert rows["formula"].tolist() == ["C5H10N2O3", "C6H14N2O2"]
    assert rows["ppm"].tolist() == pytest.approx([67.9, -179.5], abs=0.2)
    density = stats.norm.pdf([0.00998, 0.02640], scale=0.02)
    assert rows["score"].tolist() == pytest.approx(density / density.sum(), abs=2e-3)
    for ppm, status in ((69, "m/z only"), (67, "no candidate")):
        assert ccsbench.annotate(features, ["NC(=O)CCC(N)C(=O)O"], ppm=ppm)["status"].item() == status
