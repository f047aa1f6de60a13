import json

import numpy as np
import pytest

import ccsbench
from ccsbench.errors import InputError
from ccsbench.models import create_model

torch = pytest.importorskip("torch")

from ccsbench_baselines.grace.checkpoints import CORPUS_HASHES_KEY
from ccsbench_baselines.grace.corpus import write_corpus
from ccsbench_baselines.grace.pretraining import CORPUS_KIND, pretrain_encoder
from ccsbench_baselines.grace.pretraining_targets import compute_projected_area
from ccsbench_baselines.neural.arrays import read_arrays, write_arrays

SMILES = ["C" * chain + end for chain in range(1, 5) for end in ("C(F)I", "[Si](C)(F)Cl", "SBr")]


@pytest.fixture(scope="module")
def corpus_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "corpus.npz"
    assert len(write_corpus([*SMILES, "C(C"], path)) == len(SMILES)
    return path


@pytest.fixture
def encoder_settings(tiny_settings):
    return {name: tiny_settings[name] for name in ("layers", "width", "gaussians", "device")}


@pytest.mark.parametrize("objective", ["descriptors", "denoising", "both"])
def test_pretrain_encoder_reduces_loss(objective, corpus_path, encoder_settings, tmp_path):
    settings = encoder_settings | {"epochs": 60, "rate": 0.02, "dropout": 0.0, "objective": objective}
    curve = pretrain_encoder(corpus_path, tmp_path / "encoder.safetensors", settings=settings)
    assert curve["loss"][-5:].mean() < curve["loss"][:5].mean() / 2


def test_pretrain_encoder_output_loads_frozen(
    corpus_path, encoder_settings, toy_folds, tiny_settings, tmp_path
):
    encoder = tmp_path / "encoder.safetensors"
    pretrain_encoder(corpus_path, encoder, settings=encoder_settings | {"epochs": 2})
    model = create_model("grace", settings={**tiny_settings, "checkpoint": str(encoder), "epochs": 2})
    model.fit(toy_folds["train"], toy_folds["validation"], tmp_path)
    assert model.describe()["pretraining"] == "own: 2 epochs on 12 unlabelled conformers"
    stored = pytest.importorskip("safetensors.torch").load_file(encoder)
    assert len(stored.pop(CORPUS_HASHES_KEY)) == len(SMILES)
    torch.testing.assert_close(dict(model.network.unimol.state_dict()), stored, atol=0, rtol=0)


def test_train_states_pretraining_overlap(
    corpus_path, encoder_settings, toy_folds, tiny_settings, tmp_path, capsys
):
    from rdkit import Chem

    encoder = tmp_path / "encoder.safetensors"
    pretrain_encoder(corpus_path, encoder, settings=encoder_settings | {"epochs": 1})
    test = toy_folds["test"].assign(smiles=[SMILES[0]] * 2 + list(toy_folds["test"]["smiles"][2:]))
    test["group"] = [Chem.MolToInchiKey(Chem.MolFromSmiles(smiles))[:14] for smiles in test["smiles"]]
    settings = tiny_settings | {"checkpoint": str(encoder), "epochs": 1}
    ccsbench.train("grace", toy_folds | {"test": test}, tmp_path / "run", settings=settings)
    assert (
        json.loads((tmp_path / "run/config.json").read_text("utf-8"))["training"]["pretraining_overlap"] == 2
    )
    assert "2 of the 9 test records" in capsys.readouterr().err


def test_pretrain_encoder_corpus_without_descriptors(corpus_path, encoder_settings, tmp_path):
    arrays = read_arrays(corpus_path, CORPUS_KIND)[0]
    del arrays["targets"], arrays["group_hashes"]
    write_arrays(tmp_path / "old.npz", CORPUS_KIND, arrays, {})
    paths = tmp_path / "old.npz", tmp_path / "encoder.safetensors"
    with pytest.raises(InputError, match="has no descriptors"):
        pretrain_encoder(*paths, settings=encoder_settings)
    assert (
        len(pretrain_encoder(*paths, settings=encoder_settings | {"objective": "denoising", "epochs": 1}))
        == 1
    )


def test_compute_projected_area_matches_cauchy_formula():
    """The mean projection of a convex body is a quarter of its surface: here a capsule of many spheres."""
    centres = np.column_stack([np.linspace(0, 8, 41), np.zeros((41, 2))])
    expected = (4 * np.pi * 2**2 + 2 * np.pi * 2 * 8) / 4
    assert compute_projected_area(centres, np.full(41, 2.0)) == pytest.approx(expected, rel=0.02)
    distant_pair = np.array([[0, 0, 0], [0, 0, 12.0]])
    assert compute_projected_area(distant_pair, np.full(2, 2.0)) == pytest.approx(2 * np.pi * 4, rel=0.05)
