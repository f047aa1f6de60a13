"""The GraphCCS network: residual softmax-aggregation layers and an AttentiveFP readout."""

from collections.abc import Mapping
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..neural.devices import supports_triton
from ..neural.graph_batching import EMPTY
from .aggregation import EdgeTensors, aggregate_softmax
from .vocabulary import ATOM_CATEGORIES, ATOM_FEATURES, build_edge_features

EMPTY_SLOT_MESSAGE = -1e5
STRONGLY_SCALED_LAYERS = 19
READOUT_STEPS = 2


class GraphCCSNetwork(nn.Module):
    edge_features: Tensor

    def __init__(self, width: int, layers: int, head_width: int, dropout: float, fuse: bool = True) -> None:
        super().__init__()
        self.dropout, self.fuse = nn.Dropout(dropout), fuse
        self.register_buffer("edge_features", torch.from_numpy(build_edge_features()), persistent=False)
        self.embed_atoms = nn.Linear(ATOM_FEATURES, width)
        self.embed_edges = nn.Linear(self.edge_features.shape[1], width)
        self.linears = nn.ModuleList(nn.Linear(width, width) for _ in range(layers))
        self.scales = nn.ParameterList(
            torch.full((width,), 0.1 if layer < STRONGLY_SCALED_LAYERS else 1e-6) for layer in range(layers)
        )
        self.readout = nn.ModuleList(AttentiveStep(width, dropout) for _ in range(READOUT_STEPS))
        self.head = nn.Sequential(nn.Linear(width, head_width), nn.ReLU(), nn.Linear(head_width, 1))

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        """Return the CCS of each of `batch["ions"]`, from the arrays of `pack_graphs`."""
        values, device = batch["values"], batch["values"].device.type
        low_precision = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else None
        # Only the layers' matrix products use low precision: bfloat16 rounds 301 Å² to 300.
        with torch.autocast(device, enabled=False):
            one_hot = values.new_zeros(len(values), ATOM_CATEGORIES).scatter_(
                1, batch["categories"].long(), 1
            )
            states = self.embed_atoms(torch.cat([one_hot, values], dim=1))
            # Compilation is worthwhile in training and validation, but not for a single prediction.
            in_training_run = self.training or low_precision is not None
            is_fused = self.fuse and in_training_run and supports_triton(values.device)
            apply_layers = self.apply_fused_layers if is_fused else self.apply_layers
            states = apply_layers(states, batch, low_precision or values.dtype)

            membership = batch["owner"] == batch["ions"][:, None]
            summary = membership.to(states.dtype) @ states
            for step in self.readout:
                summary = step(summary, states, membership)
            return self.head(summary).squeeze(1)

    def apply_layers(self, states: Tensor, batch: Mapping[str, Tensor], precision: torch.dtype) -> Tensor:
        """Return the atom states after every layer. `precision` is that of the matrix products."""
        embeddings = self.edge_features @ self.embed_edges.weight.detach().T
        embeddings[EMPTY].fill_(EMPTY_SLOT_MESSAGE)
        features = self.edge_features.to(precision)[batch["kinds"].flatten()].T.contiguous()
        edges = EdgeTensors(batch["neighbours"], batch["kinds"], features, embeddings)
        for linear, scale in zip(self._get_linears(), self.scales, strict=True):
            # The edge bias is the same in every message, so it can be added after the softmax.
            pooled = aggregate_softmax(states, self.embed_edges.weight, edges) + self.embed_edges.bias
            update = F.linear(pooled.to(precision), linear.weight.to(precision)) + linear.bias
            states = states + scale * self.dropout(F.relu(update))
        return states

    def apply_fused_layers(
        self, states: Tensor, batch: Mapping[str, Tensor], precision: torch.dtype
    ) -> Tensor:
        """Compute the same function as `apply_layers` with Triton kernels."""
        from .triton_layers import apply_fused_layers

        linears = self._get_linears()
        return apply_fused_layers(
            states,
            batch["neighbours"],
            batch["kinds"],
            self.edge_features,
            self.embed_edges,
            torch.stack([linear.weight for linear in linears]).to(precision),
            torch.stack([linear.bias for linear in linears]),
            torch.stack(list(self.scales)),
            self.dropout.p if self.training else 0.0,
        )

    def _get_linears(self) -> list[nn.Linear]:
        return cast("list[nn.Linear]", list(self.linears))


class AttentiveStep(nn.Module):
    """One step of the AttentiveFP readout."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.score = nn.Linear(2 * width, 1)
        self.dropout = nn.Dropout(dropout)
        self.project = nn.Linear(width, width)
        self.gru = nn.GRUCell(width, width)

    def forward(self, summary: Tensor, states: Tensor, membership: Tensor) -> Tensor:
        summary_weight, atom_weight = self.score.weight[0].chunk(2)
        scores = (F.relu(summary) @ summary_weight + self.score.bias)[:, None] + states @ atom_weight
        attention = F.leaky_relu(scores).masked_fill(~membership, -torch.inf).softmax(dim=1)
        # The weights sum to one, so projecting their average equals averaging the projections.
        return self.gru(F.elu(self.project(attention @ self.dropout(states))), summary)
