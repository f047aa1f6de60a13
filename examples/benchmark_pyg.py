"""Score a PyTorch Geometric network on the suite, using the same 3D conformers as GRACE and SigmaCCS.

Usage, after `pip install torch-geometric`: python examples/benchmark_pyg.py [EPOCHS]
"""

import sys

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import CGConv, global_add_pool

import ccsbench

ADDUCTS = ["[M+H]+", "[M-H]-", "[M+Na]+"]
CONFORMERS_PATH = "runs/conformers.parquet"
CUTOFF, RADIAL_COUNT, WIDTH = 4.0, 16, 48  # the cutoff is in Å
EPOCHS = int(sys.argv[1]) if len(sys.argv) > 1 else 30


class Network(torch.nn.Module):
    """A graph network on interatomic distances. It predicts a correction to log CCS."""

    def __init__(self) -> None:
        super().__init__()
        self.element_embedding = torch.nn.Embedding(119, WIDTH)
        self.adduct_embedding = torch.nn.Embedding(len(ADDUCTS), WIDTH)
        self.layers = torch.nn.ModuleList(CGConv(WIDTH, RADIAL_COUNT, aggr="mean") for _ in range(3))
        self.head = torch.nn.Sequential(
            torch.nn.Linear(WIDTH, WIDTH), torch.nn.SiLU(), torch.nn.Linear(WIDTH, 1)
        )

    def forward(self, graphs: Data) -> torch.Tensor:
        centres = torch.linspace(0, CUTOFF, RADIAL_COUNT, device=graphs.z.device)
        radial_features = torch.exp(-8 * (graphs.distance[:, None] - centres) ** 2)
        atoms = self.element_embedding(graphs.z) + self.adduct_embedding(graphs.adduct)[graphs.batch]
        for layer in self.layers:
            atoms = layer(atoms, graphs.edge_index, radial_features)
        return 0.1 * self.head(global_add_pool(atoms, graphs.batch, graphs.num_graphs) / 25)[:, 0]


def build_graphs(ions: pd.DataFrame, conformers: pd.DataFrame, targets: np.ndarray) -> list[Data]:
    """Return a graph of each ion's heavy atoms. A molecule without a conformer gets one dummy atom."""
    graphs = []
    for smiles, adduct, target in zip(ions["smiles"], ions["adduct"], targets, strict=True):
        row, elements, positions = conformers.loc[smiles], np.zeros(1), np.zeros((1, 3))
        if row["conformers"]:
            is_heavy = row["elements"] > 1
            elements, positions = row["elements"][is_heavy], np.stack(row["coordinates"][0])[is_heavy]
        distances = torch.cdist(*[torch.tensor(positions, dtype=torch.float32)] * 2)
        is_edge = distances < CUTOFF
        graphs.append(
            Data(
                num_nodes=len(elements),
                z=torch.tensor(elements).long(),
                edge_index=is_edge.nonzero().T,
                distance=distances[is_edge],
                adduct=ADDUCTS.index(adduct),
                y=float(target),
            )
        )
    return graphs


def train_and_predict(
    train: pd.DataFrame, validation: pd.DataFrame, test: pd.DataFrame, seed: int
) -> np.ndarray:
    torch.manual_seed(seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    conformers = pd.read_parquet(CONFORMERS_PATH).set_index("smiles")
    power_law = np.polynomial.Polynomial.fit(np.log(train["mz"]), np.log(train["ccs"]), 1)
    residuals = np.log(train["ccs"].to_numpy()) - power_law(np.log(train["mz"].to_numpy()))
    loader = DataLoader(build_graphs(train, conformers, residuals), 64, shuffle=True)
    network = Network().to(device)
    optimizer = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, EPOCHS * len(loader))
    for _ in range(EPOCHS):
        for graphs in loader:
            optimizer.zero_grad()
            torch.nn.functional.l1_loss(network(graphs.to(device)), graphs.y).backward()
            optimizer.step()
            schedule.step()
    with torch.no_grad():
        test_loader = DataLoader(build_graphs(test, conformers, np.zeros(len(test))), 256)
        corrections = torch.cat([network(graphs.to(device)) for graphs in test_loader]).cpu().numpy()
    return np.exp(power_law(np.log(test["mz"].to_numpy())) + corrections)


if __name__ == "__main__":
    ccsbench.conformers(out=CONFORMERS_PATH)
    print(ccsbench.benchmark(train_and_predict, f"runs/pyg-{EPOCHS}", name=f"CGConv ({EPOCHS} epochs)"))
