import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from ccsbench import CCSBenchError
from ccsbench.chem.conformer_cache import get_or_generate_conformers
from ccsbench.errors import InputError

torch = pytest.importorskip("torch")

from ccsbench_baselines.grace.batching import ConformerDataset
from ccsbench_baselines.grace.checkpoints import load_encoder
from ccsbench_baselines.grace.encoder import EncoderSettings, UniMolEncoder
from ccsbench_baselines.grace.features import build_conformer_arrays
from ccsbench_baselines.grace.network import GraceNetwork
from ccsbench_baselines.grace.settings import GraceSettings

SMILES = ["CC(=O)Oc1ccccc1C(=O)O", "NCCS(=O)(=O)O", "C[Te]C", "CCCCCCCCCCCC(=O)O"]
TINY_SETTINGS = EncoderSettings(layers=2, width=16, gaussians=8)


@pytest.fixture(scope="module")
def dataset():
    return ConformerDataset(build_conformer_arrays(get_or_generate_conformers(SMILES)))


def test_pack_taurine_tokens(dataset):
    assert dataset.pack(np.array([1]))["tokens"].tolist() == [1, 5, 4, 4, 7, 6, 6, 6, *[8] * 7, 2]


def test_grace_network_published_parameter_counts():
    with torch.device("meta"):
        network = GraceNetwork(GraceSettings(), adduct_count=3)
    counts = {
        role: sum(p.numel() for p in parameters)
        for role, parameters in network.group_parameters_by_role().items()
    }
    assert counts == {"adapter": 491_520 + 1_536, "head": 198_401}
    assert sum(counts.values()) == 691_457
    tensors = network.unimol.state_dict()
    assert (len(tensors), sum(t.numel() for t in tensors.values())) == (193, 47_330_626)


@pytest.mark.skipif(not find_spec("unimol_tools"), reason="docs/grace.md says how to install unimol_tools")
@pytest.mark.slow
def test_encoder_matches_unimol_tools(dataset, tmp_path):
    singles = [dataset.pack(np.array([index])) for index in range(len(SMILES))]
    pad = torch.nn.utils.rnn.pad_sequence
    padded = [pad([single[name] for single in singles], True) for name in ("tokens", "coordinates")]
    torch.save(padded, tmp_path / "padded.pt")
    oracle = [sys.executable, Path(__file__).with_name("unimol_oracle.py"), tmp_path]
    paths = os.pathsep.join(sys.path)
    subprocess.run(
        oracle, cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths}, check=True, capture_output=True
    )
    for numbering, expected in torch.load(tmp_path / "expected.pt").items():
        encoder = UniMolEncoder(EncoderSettings(numbering=numbering)).eval()
        load_encoder(encoder, tmp_path / "checkpoint.pt")
        batch = dataset.pack(np.arange(len(SMILES)), round_shapes=True)
        with torch.no_grad():
            difference = (encoder(batch).states[batch["cls"][:, 0]] - expected).abs().max()
        print(f"{numbering}: {difference:.1e}")
        assert difference < 1e-4


class UnsafePickle:
    def __reduce__(self):
        return print, ("unsafe",)


def test_load_encoder_rejects_invalid_checkpoints(tmp_path, capsys):
    weights, path = UniMolEncoder(TINY_SETTINGS).state_dict(), tmp_path / "encoder.pt"
    checkpoints_by_message = {
        "lacks gbf.mul.weight": {"model": {k: v for k, v in weights.items() if k != "gbf.mul.weight"}},
        r"shape \(31, 24\)": UniMolEncoder(EncoderSettings(2, 24, 8)).state_dict(),
        "more layers": UniMolEncoder(EncoderSettings(3, 16, 8)).state_dict(),
        "not safe": {"model": weights, "extra": UnsafePickle()},
    }
    for message, checkpoint in checkpoints_by_message.items():
        torch.save(checkpoint, path)
        with pytest.raises(CCSBenchError, match=message):
            load_encoder(UniMolEncoder(TINY_SETTINGS), path)
    assert "unsafe" not in capsys.readouterr().out
    path.write_text("<html>Forbidden</html>")
    with pytest.raises(InputError, match="corrupt"):
        load_encoder(UniMolEncoder(TINY_SETTINGS), path)
