"""Score Chemprop's message passing network on the suite. The adduct is an extra one-hot descriptor.

Usage, after `pip install chemprop`: python examples/benchmark_chemprop.py [EPOCHS]
"""

import sys

import numpy as np
import pandas as pd
import torch
from chemprop import data, models, nn
from lightning import pytorch as lightning

import ccsbench

ADDUCTS = np.array(["[M+H]+", "[M-H]-", "[M+Na]+"])
EPOCHS = int(sys.argv[1]) if len(sys.argv) > 1 else 30


def build_dataset(ions: pd.DataFrame) -> data.MoleculeDataset:
    labels = np.log(ions.reindex(columns=["ccs"]).to_numpy())  # the test rows have none
    datapoints = [
        data.MoleculeDatapoint.from_smi(smiles, y=label, x_d=1.0 * (adduct == ADDUCTS))
        for smiles, adduct, label in zip(ions["smiles"], ions["adduct"], labels, strict=True)
    ]
    return data.MoleculeDataset(datapoints)


def train_and_predict(
    train: pd.DataFrame, validation: pd.DataFrame, test: pd.DataFrame, seed: int
) -> np.ndarray:
    lightning.seed_everything(seed)
    train_dataset = build_dataset(train)
    output_transform = nn.UnscaleTransform.from_standard_scaler(train_dataset.normalize_targets())
    train_dataset.cache = True
    message_passing = nn.BondMessagePassing()
    head = nn.RegressionFFN(
        input_dim=message_passing.output_dim + len(ADDUCTS), output_transform=output_transform
    )
    # NormAggregation sums over atoms, which preserves the molecule's size.
    network = models.MPNN(message_passing, nn.NormAggregation(), head)
    trainer = lightning.Trainer(max_epochs=EPOCHS, logger=False, enable_checkpointing=False)
    trainer.fit(network, data.build_dataloader(train_dataset, seed=seed))
    test_loader = torch.utils.data.DataLoader(build_dataset(test), 64, collate_fn=data.collate_batch)
    return torch.cat(trainer.predict(network, test_loader)).exp().numpy()


if __name__ == "__main__":
    print(
        ccsbench.benchmark(train_and_predict, f"runs/chemprop-{EPOCHS}", name=f"chemprop ({EPOCHS} epochs)")
    )
