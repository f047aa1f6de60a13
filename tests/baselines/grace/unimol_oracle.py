"""Run unimol_tools on random weights, in a separate process because it writes logs/ on import."""

import argparse
import sys
from pathlib import Path

import torch
from unimol_tools.models.unimol import UniMolModel

SYMBOLS = "[PAD] [CLS] [SEP] [UNK] C N O S H Cl F Br I Si P B Na K Al Ca Sn As Hg Fe Zn Cr Se Gd Au Li"


def random_unimol(directory):
    (directory / "dict.txt").write_text(SYMBOLS.replace(" ", "\n") + "\n")
    torch.save({"model": {}}, directory / "empty.pt")
    torch.manual_seed(0)
    model = UniMolModel(
        pretrained_model_path=directory / "empty.pt", pretrained_dict_path=str(directory / "dict.txt")
    )
    model.padding_idx = 0
    # The constant initial values would hide a wrong edge type.
    torch.nn.init.uniform_(model.gbf.mul.weight, 0.5, 1.5)
    torch.nn.init.uniform_(model.gbf.bias.weight, -0.5, 0.5)
    return model


def padded_cls(model, tokens, coordinates):
    edge_types = 31 * tokens[:, :, None] + tokens[:, None, :]
    distances = (coordinates[:, :, None] - coordinates[:, None, :]).norm(dim=-1)
    return model(tokens, distances, coordinates, edge_types, return_repr=True)


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    model = random_unimol(directory).eval()
    tokens, coordinates = torch.load(directory / "padded.pt")
    with torch.no_grad():
        expected = {"dictionary": padded_cls(model, tokens, coordinates)}
        model.padding_idx = 2
        renumbered = torch.tensor([2, 0, 3, 1, *range(4, 31)])[tokens]
        expected["unimol_tools_0.1.5"] = padded_cls(model, renumbered, coordinates)
    torch.save(expected, directory / "expected.pt")
    weights = {name: w for name, w in model.state_dict().items() if "classification_head" not in name}
    extras = {"lm_head.bias": torch.zeros(31), "encoder.final_head_layer_norm.weight": torch.ones(64)}
    torch.save({"model": weights | extras, "args": argparse.Namespace(seed=1)}, directory / "checkpoint.pt")
