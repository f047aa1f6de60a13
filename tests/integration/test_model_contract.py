"""The contract of `ccsbench.models.Model`, checked on every registered model."""

from importlib.metadata import entry_points

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from ccsbench.errors import MissingDependencyError
from ccsbench.models import ENTRY_POINT_GROUP, create_model, load_model, predict_and_validate, save_model

ADDUCT_SHIFTS = {"[M+H]+": 0, "[M-H]-": -4, "[M+Na]+": 9}
NEURAL_SETTINGS = {"device": "cpu", "precision": "float32", "batch_size": 16, "epochs": 2, "layers": 1}
ENSEMBLE_SETTINGS = {"kernel_steps": 3, "networks": 1, "epochs": 2, "tree_rounds": 10}
# A model that is not listed is trained with its defaults.
TINY_SETTINGS = {
    "ensemble": ENSEMBLE_SETTINGS,
    "fast": ENSEMBLE_SETTINGS | {"analogues": 1, "student_epochs": 3, "student_width": 16},
    "grace": NEURAL_SETTINGS
    | {
        "width": 16,
        "gaussians": 8,
        "head_width": 16,
        "checkpoint": "random",
        "head_rate": 0.03,
        "residual": False,
    },
    "graphccs": NEURAL_SETTINGS | {"width": 16, "head_width": 16, "learning_rate": 0.02},
    "mlp": NEURAL_SETTINGS | {"width": 16, "learning_rate": 0.01},
    "sigmaccs2": {"device": "cpu", "epochs": 8, "width": 8, "head_width": 16, "learning_rate": 0.02},
    "sigmaccs": NEURAL_SETTINGS | {"width": 16, "learning_rate": 0.01},
    "transformer": NEURAL_SETTINGS | {"width": 16, "heads": 2, "head_rate": 0.01, "pretraining_epochs": 0},
}


@pytest.fixture(scope="module")
def folds():
    """Return folds of small molecules, with synthetic CCS values that follow their surface area."""
    molecules = [
        Chem.MolFromSmiles("C" * length + group)
        for length in range(1, 7)
        for group in ("O", "N", "C(=O)O", "c1ccccc1O", "OCCO")
    ]
    records = pd.DataFrame(
        {
            "smiles": Chem.MolToSmiles(mol),
            "adduct": adduct,
            "ccs": 80 + rdMolDescriptors.CalcLabuteASA(mol) + shift,
        }
        for mol in molecules
        for adduct, shift in ADDUCT_SHIFTS.items()
    )
    records["id"] = "ion" + records.index.astype(str)
    partition = records.index // len(ADDUCT_SHIFTS) % 7
    return {
        "train": records[partition > 1],
        "validation": records[partition == 0],
        "test": records.loc[partition == 1, ["smiles", "adduct"]],
    }


@pytest.fixture(scope="module", params=sorted(entry_points(group=ENTRY_POINT_GROUP).names))
def model_name(request):
    return request.param


@pytest.fixture(scope="module")
def trained_model(model_name, folds, tmp_path_factory):
    try:
        model = create_model(model_name, settings=TINY_SETTINGS.get(model_name))
    except MissingDependencyError as error:
        pytest.skip(str(error))
    model.fit(folds["train"], folds["validation"], tmp_path_factory.mktemp("work"))
    return model


def test_predict_returns_distinct_positive_values(trained_model, folds):
    predictions = predict_and_validate(trained_model, folds["test"])
    assert predictions["ccs_pred"].between(0, np.inf, inclusive="neither").all()
    # Constant predictions would pass the other tests trivially.
    assert np.ptp(predictions["ccs_pred"]) > 0.05
    if "ccs_low" in predictions:
        assert predictions["ccs_pred"].between(predictions["ccs_low"], predictions["ccs_high"]).all()


def test_load_model_round_trip(trained_model, model_name, folds, tmp_path):
    expected = predict_and_validate(trained_model, folds["test"])
    save_model(trained_model, model_name, tmp_path, {})
    loaded_model = load_model(tmp_path)
    assert loaded_model.settings == trained_model.settings
    pd.testing.assert_frame_equal(predict_and_validate(loaded_model, folds["test"]), expected, rtol=1e-5)


def test_predict_is_batch_invariant(trained_model, folds):
    ions = folds["test"]
    expected = predict_and_validate(trained_model, ions)
    single_rows = pd.concat(predict_and_validate(trained_model, ions.loc[[index]]) for index in ions.index)
    reversed_rows = predict_and_validate(trained_model, ions[::-1])[::-1]
    pd.testing.assert_frame_equal(single_rows, expected, rtol=1e-5)
    pd.testing.assert_frame_equal(reversed_rows, expected, rtol=1e-5)
