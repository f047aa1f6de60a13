"""The SigmaCCS2 network: a molecular-graph branch, a line-graph branch and a shared-weight head."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..sigmaccs.network import BOND_ORDERS
from .convolution import AngleConvolution, BondConvolution, EdgeConvolution

ATOM_FEATURE_COUNT, BOND_FEATURE_COUNT = 20, 1 + len(BOND_ORDERS)
CONVOLUTION_STEPS, HEAD_STEPS = 3, 6


class SigmaCCS2Network(nn.Module):
    def __init__(self, adduct_count: int, width: int, head_width: int) -> None:
        super().__init__()
        self.atom_branch = GraphBranch("atom", ATOM_FEATURE_COUNT, BondConvolution(len(BOND_ORDERS), width))
        self.bond_branch = GraphBranch("bond", BOND_FEATURE_COUNT, AngleConvolution(1, width))
        self.combine = nn.Linear(2 * width + adduct_count, head_width)
        self.shared = nn.Linear(head_width, head_width)
        self.output = nn.Linear(head_width, 1)

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        """Return the CCS of each ion in Å²."""
        pooled = torch.cat([self.atom_branch(batch), self.bond_branch(batch), batch["adducts"]], dim=1)
        hidden = F.relu(self.combine(pooled))
        for _ in range(HEAD_STEPS):
            hidden = F.relu(self.shared(hidden))
        return self.output(hidden).squeeze(1)


class GraphBranch(nn.Module):
    """Embeds one graph's nodes, convolves them, and sums them by ion. Its arrays start with `prefix`."""

    def __init__(self, prefix: str, feature_count: int, convolution: EdgeConvolution) -> None:
        super().__init__()
        self.prefix, self.convolution = prefix, convolution
        self.embed = nn.Linear(feature_count, len(convolution.bias))

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        nodes, edges, edge_values, owners = (
            batch[f"{self.prefix}_{name}"] for name in ("nodes", "edges", "edge_values", "owners")
        )
        states = self.convolution(F.relu(self.embed(nodes)), edges, edge_values, CONVOLUTION_STEPS)
        membership = owners == torch.arange(len(batch["adducts"]), device=owners.device)[:, None]
        return membership.to(states.dtype) @ states
