import numpy as np
import pandas as pd
import pytest

from ccsbench.errors import InvalidArgumentError, ModelError, StoredFileError
from ccsbench.models import create_model, load_model, save_model


@pytest.fixture(scope="module")
def folds(sample):
    return sample.fold("random", "train").sample(500, random_state=0), sample.fold("random", "validation")


@pytest.fixture(scope="module")
def fast_model(folds, tmp_path_factory):
    model = create_model("fast", "quick")
    model.fit(*folds, tmp_path_factory.mktemp("work"))
    return model


@pytest.fixture(params=["ensemble", "fast"])
def model_name(request):
    return request.param


@pytest.fixture
def fitted_model(model_name, fast_model):
    return fast_model if model_name == "fast" else fast_model.teacher


def compute_model_mpd(model, records):
    return 100 * (model.predict(records[["smiles", "adduct"]])["ccs_pred"] / records["ccs"] - 1).abs().mean()


def test_fit_outperforms_ridge_and_covers_unseen_groups(fitted_model, folds, sample, tmp_path):
    # Use every unseen group: on the test fold's 100 records, the sampling error of the coverage is 3 points.
    ridge, records = create_model("ridge"), sample.records()
    test = records[~records["group"].isin(pd.concat(folds)["group"])]
    ridge.fit(*folds, tmp_path)
    assert compute_model_mpd(fitted_model, test) < 0.8 * compute_model_mpd(ridge, test)
    predicted = fitted_model.predict(test[["smiles", "adduct"]])
    assert test["ccs"].between(predicted["ccs_low"], predicted["ccs_high"]).mean() > 0.9


def test_load_model_round_trips_and_rejects_corrupt_weights(model_name, fitted_model, folds, tmp_path):
    save_model(fitted_model, model_name, tmp_path, {})
    ions = folds[1][["smiles", "adduct"]]
    pd.testing.assert_frame_equal(load_model(tmp_path).predict(ions), fitted_model.predict(ions))
    corrupt_path = tmp_path / "trend.safetensors"
    corrupt_path.write_bytes(corrupt_path.read_bytes()[:200])
    with pytest.raises(StoredFileError, match=r"trend\.safetensors"):
        load_model(tmp_path)


def test_predict_is_batch_invariant(fitted_model, folds):
    ions = folds[1][["smiles", "adduct"]].sample(frac=1, random_state=1)
    batch_result, single_result = fitted_model.predict(ions), fitted_model.predict(ions[5:6])
    assert batch_result.index.equals(ions.index)
    np.testing.assert_allclose(single_result["ccs_pred"], batch_result["ccs_pred"][5:6], rtol=1e-4)
    assert fitted_model.predict(ions[:0]).empty


@pytest.mark.slow
def test_fit_ignores_auxiliary_source_offset(folds, sample, tmp_path):
    train, validation = folds
    auxiliary_records = sample.fold("random", "train").query("id not in @train.id")[:600]
    biased_records = auxiliary_records.assign(ccs=auxiliary_records["ccs"] * 1.1, sources="other")
    model = create_model("ensemble", "quick", {"auxiliary_source": "other"})
    model.fit(pd.concat([train, biased_records]), validation, tmp_path)
    save_model(model, "ensemble", tmp_path, {})
    assert abs((load_model(tmp_path).predict(validation)["ccs_pred"] / validation["ccs"]).median() - 1) < 0.01


def test_fit_accepts_minimal_columns_without_validation(folds, tmp_path):
    train = folds[0][["smiles", "adduct", "ccs"]][:100]
    model = create_model("ensemble", "quick")
    model.fit(train, train[:0], tmp_path)
    assert compute_model_mpd(model, folds[1]) < 3
    with pytest.raises(ModelError, match="at least 50 records"):
        model.fit(train[:10], train[:0], tmp_path)


def test_create_model_rejects_zero_setting():
    with pytest.raises(InvalidArgumentError, match="networks"):
        create_model("fast", settings={"networks": "0"})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ensemble", "fast"])
def test_fit_uses_validation_labels_only_for_intervals(folds, tmp_path, name):
    train, validation = folds
    results = []
    for scale in (1, 1.1):
        model = create_model(name, "quick")
        model.fit(train[:200], validation.assign(ccs=validation["ccs"] * scale), tmp_path)
        results.append(model.predict(validation))
    np.testing.assert_array_equal(results[0]["ccs_pred"], results[1]["ccs_pred"])
    assert (results[1]["ccs_high"] >= results[0]["ccs_high"]).all()
    assert results[1]["ccs_high"].median() > results[0]["ccs_high"].median()


@pytest.mark.slow
def test_fit_removes_study_offset_and_slope(folds, tmp_path):
    train, validation = folds
    study = np.arange(len(train)) % 5
    drift = np.where(study == 0, 1.03 + 0.06 * np.log(train["mass"] / train["mass"].mean()), 1)
    skewed = train.assign(studies=study.astype(str), ccs=train["ccs"] * drift)
    model = create_model("ensemble", "quick", {"offset_removal": 1})
    model.fit(skewed, validation[:0], tmp_path)
    error = np.log(model.predict(train)["ccs_pred"] / train["ccs"])
    assert abs(error[study == 0].mean() - error[study != 0].mean()) < 0.004


def test_fit_transfers_to_rare_adduct(folds, tmp_path):
    train = folds[0].query("adduct == '[M+H]+'")
    dimers = train.assign(adduct="[2M+H]+", ccs=train["ccs"] * 1.55)  # the prior predicts 1.4
    model = create_model("ensemble", "quick")
    model.fit(pd.concat([train, dimers[:3]]), train[:0], tmp_path)
    assert model.adducts == ["[M+H]+"]
    predicted = model.predict(dimers[3:])
    assert compute_model_mpd(model, dimers[3:]) < 3.5 and predicted["status"].str.contains("few").mean() > 0.9
