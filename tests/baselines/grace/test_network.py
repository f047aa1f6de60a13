import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from scipy.special import softmax

from ccsbench.chem.conformer_cache import get_or_generate_conformers
from ccsbench.chem.conformers import Conformers, ConformerSettings
from ccsbench.models import create_model, create_model_from_config

torch = pytest.importorskip("torch")

from ccsbench_baselines.grace.batching import ConformerDataset
from ccsbench_baselines.grace.features import build_conformer_arrays
from ccsbench_baselines.grace.network import GraceNetwork, Lora
from ccsbench_baselines.grace.settings import GraceSettings

SMILES = ["CC(=O)Oc1ccccc1C(=O)O", "NCCS(=O)(=O)O", "CCCCCCCCO"]


def create_random_network(tiny_settings, **overrides):
    torch.manual_seed(0)
    network = GraceNetwork(GraceSettings(**tiny_settings, **overrides), adduct_count=3).eval()
    for parameter in network.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    return network


def build_batch(conformers, count=1, round_shapes=False):
    arrays = build_conformer_arrays(dict(enumerate(conformers)))
    arrays["charges"] = np.cos(arrays["tokens"].astype(float))
    batch = ConformerDataset(arrays).pack(np.arange(len(conformers)), count, round_shapes)
    ones = torch.ones(len(conformers))
    return batch | {"adduct": ones.long(), "sign": ones, "base": 0 * ones}


@pytest.mark.parametrize("overrides", [{}, {"fusion": "late", "readout": "gasteiger", "pooling": "learned"}])
@settings(max_examples=8)
@given(seed=st.integers(0, 10_000))
def test_forward_is_pose_order_and_batch_invariant(tiny_settings, overrides, seed):
    network, rng = create_random_network(tiny_settings, **overrides), np.random.default_rng(seed)
    count = 2 if overrides else 1
    ensembles = list(get_or_generate_conformers(SMILES, ConformerSettings(count)).values())
    expected = [network(build_batch([ensemble], count)).item() for ensemble in ensembles]
    transformed = []
    for ensemble in ensembles:
        order, rotation = rng.permutation(len(ensemble.elements)), Rotation.random(None, rng).as_matrix()
        coordinates = ensemble.coordinates[:, order] @ rotation + rng.normal(0, 20, 3)
        transformed.append(Conformers("", "", ensemble.elements[order], coordinates, ensemble.energies))
    assert network(build_batch(transformed, count, round_shapes=True)).tolist() == pytest.approx(
        expected, abs=1e-4
    )
    assert np.ptp(expected) > 1e-3


def test_backward_averages_molecule_gradients(tiny_settings):
    network, ensembles = (
        create_random_network(tiny_settings),
        list(get_or_generate_conformers(SMILES).values()),
    )
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    batch_gradients = torch.autograd.grad(network(build_batch(ensembles)).square().mean(), trained)
    mean_gradients = torch.autograd.grad(
        sum(network(build_batch([ensemble])).square() for ensemble in ensembles) / 3, trained
    )
    torch.testing.assert_close(batch_gradients, mean_gradients, atol=1e-5, rtol=1e-4)


def test_lora_updates_only_query_and_value():
    lora, inputs = Lora(8, 3, 2.0), torch.randn(5, 8)
    torch.nn.init.normal_(lora.up)
    q, k, v = lora(inputs, torch.zeros(5, 24)).chunk(3, dim=1)
    for index, update in enumerate((q, v)):
        torch.testing.assert_close(update, 2 * inputs @ (lora.up[:, index] @ lora.down[index]).T)
    assert not k.any()


@pytest.mark.parametrize("pooling", ["uniform", "boltzmann", "learned"])
def test_forward_pooling_ignores_missing_conformers(tiny_settings, pooling):
    network = create_random_network(tiny_settings, pooling=pooling)
    ensemble = get_or_generate_conformers(SMILES[2:], ConformerSettings(3))[SMILES[2]]
    batch = build_batch([ensemble], 3)
    with torch.no_grad():
        offsets = network.adduct_offset[[1, 1, 1]]
        embeddings = network.unimol(batch, offsets, network.lora).states[batch["cls"][0]]
        learned = embeddings @ network.conformer_score if pooling == "learned" else np.zeros(3)
        weights = softmax(-ensemble.energies / 0.5924 if pooling == "boltzmann" else np.asarray(learned))
        expected = network.head(torch.tensor(weights).float() @ embeddings)
        torch.testing.assert_close(network(build_batch([ensemble], 5)), expected)


def test_lora_scale_follows_rank_unless_stored(tiny_settings):
    def get_scale(model):
        model.learned = {"adducts": ["[M+H]+"]}
        return model.build_network().lora[0].placement.max()

    assert get_scale(create_model("grace", settings=tiny_settings)) == 32 / tiny_settings["lora_rank"]
    assert get_scale(create_model_from_config({"model": "grace", "seed": 0, "settings": tiny_settings})) == 2
