"""Edge-conditioned convolution without a weight matrix for each edge.

Each edge's matrix is a weighted sum of one or two of a few basis matrices: a bond has one of four orders,
and a ReLU network of one angle is piecewise linear. A node therefore sums its neighbours for each basis
matrix first, and multiplies once. The result equals PyTorch Geometric's `NNConv` with mean aggregation.
"""

from abc import abstractmethod
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class BasisExpansion(NamedTuple):
    """Edge e has the matrix Σₜ coefficients[e, t] · matrices[indices[e, t]]."""

    matrices: Tensor  # basis size × width²
    indices: Tensor  # edges × terms
    coefficients: Tensor  # edges × terms


class EdgeConvolution(nn.Module):
    """Its parameters have the names and shapes of `NNConv`'s."""

    def __init__(self, edge_feature_count: int, width: int) -> None:
        super().__init__()
        self.nn = nn.Sequential(nn.Linear(edge_feature_count, width), nn.ReLU(), nn.Linear(width, width**2))
        self.lin = nn.Linear(width, width, bias=False)
        self.bias = nn.Parameter(torch.zeros(width))

    @abstractmethod
    def expand_edges(self, edge_values: Tensor) -> BasisExpansion:
        """Return the edge network's output for each edge, in terms of a small basis."""

    def forward(self, states: Tensor, edges: Tensor, edge_values: Tensor, step_count: int) -> Tensor:
        """Apply the convolution and ReLU `step_count` times. `edges` has rows of sender and receiver."""
        if not len(edges):
            for _ in range(step_count):
                states = F.relu(self.lin(states) + self.bias)
            return states
        matrices, indices, coefficients = self.expand_edges(edge_values)
        node_count, width = states.shape
        senders, receivers = edges.T
        weights = coefficients / receivers.bincount()[receivers, None]
        plan = _plan_messages(senders, receivers, indices, weights, node_count, len(matrices))
        for _ in range(step_count):
            messages = _PassMessages.apply(states, matrices.view(-1, width, width), plan)
            states = F.relu(F.linear(states, self.lin.weight, self.bias) + messages)
        return states


class BondConvolution(EdgeConvolution):
    def expand_edges(self, edge_values: Tensor) -> BasisExpansion:
        """`edge_values` holds the index of the one in each edge's one-hot features."""
        first = self.nn.get_parameter("0.weight")
        matrices = self.nn(torch.eye(first.shape[1], dtype=first.dtype, device=first.device))
        return BasisExpansion(matrices, edge_values[:, None].long(), matrices.new_ones(len(edge_values), 1))


class AngleConvolution(EdgeConvolution):
    def expand_edges(self, edge_values: Tensor) -> BasisExpansion:
        """Between two breakpoints of the hidden ReLUs, the matrix is linear in the angle."""
        first, _, second = cast("list[nn.Linear]", list(self.nn))
        slopes, intercepts = first.weight[:, 0], first.bias
        breakpoints, order = (-intercepts / slopes).detach().nan_to_num().sort()
        segments, segment_indices = _find_unique(
            torch.searchsorted(breakpoints, edge_values), len(slopes) + 1
        )
        is_active = (order.argsort() < segments[:, None]) == (slopes >= 0)
        hidden = torch.cat([is_active * intercepts, is_active * slopes])
        has_bias = torch.arange(len(hidden), device=hidden.device)[:, None] < len(segments)
        return BasisExpansion(
            torch.addmm(has_bias * second.bias, hidden, second.weight.T),
            torch.stack([segment_indices, segment_indices + len(segments)], dim=1),
            torch.stack([torch.ones_like(edge_values), edge_values], dim=1),
        )


def _find_unique(values: Tensor, bound: int) -> tuple[Tensor, Tensor]:
    """Return `values.unique(return_inverse=True)` for integers below `bound`, without sorting."""
    is_present = torch.zeros(bound, dtype=torch.bool, device=values.device).index_fill_(0, values, True)
    return is_present.nonzero()[:, 0], is_present.cumsum(0).index_select(0, values) - 1


class _SparseMatrix(NamedTuple):
    """Compressed sparse rows."""

    columns: Tensor
    row_starts: Tensor
    values: Tensor | None

    @classmethod
    def from_entries(cls, rows: Tensor, columns: Tensor, values: Tensor | None, size: int) -> "_SparseMatrix":
        order, counts = rows.int().argsort(stable=True), rows.bincount(minlength=size)
        values = None if values is None else values.index_select(0, order)
        return cls(columns.index_select(0, order), counts.cumsum(0) - counts, values)

    def multiply(self, dense: Tensor) -> Tensor:
        # On a CPU this is several times faster than torch.sparse or index_add.
        return F.embedding_bag(
            self.columns, dense, self.row_starts, mode="sum", per_sample_weights=self.values
        )


class _MessagePlan(NamedTuple):
    """A group is one receiver's edges that share a basis matrix. Groups are sorted by that matrix."""

    senders_to_groups: _SparseMatrix
    groups_to_senders: _SparseMatrix
    groups_to_receivers: _SparseMatrix
    receivers: Tensor  # of each group
    group_counts: list[int]  # of each basis matrix


def _plan_messages(
    senders: Tensor, receivers: Tensor, indices: Tensor, weights: Tensor, node_count: int, basis_size: int
) -> _MessagePlan:
    keys, groups = _find_unique(
        (indices * node_count + receivers[:, None]).flatten(), basis_size * node_count
    )
    senders, weights = senders[:, None].expand_as(indices).flatten(), weights.flatten()
    group_receivers, group_indices = keys % node_count, torch.arange(len(keys), device=keys.device)
    return _MessagePlan(
        _SparseMatrix.from_entries(groups, senders, weights, len(keys)),
        _SparseMatrix.from_entries(senders, groups, weights, node_count),
        _SparseMatrix.from_entries(group_receivers, group_indices, None, node_count),
        group_receivers,
        (keys // node_count).bincount(minlength=basis_size).tolist(),
    )


class _PassMessages(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, matrices: Tensor, plan: _MessagePlan) -> Tensor:
        sums = plan.senders_to_groups.multiply(states.detach())
        ctx.plan = plan
        ctx.save_for_backward(sums, matrices)
        return plan.groups_to_receivers.multiply(_multiply_groups(sums, matrices, plan.group_counts))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (sums, matrices), plan = ctx.saved_tensors, ctx.plan
        d_products, d_matrices = gradient.index_select(0, plan.receivers), torch.empty_like(matrices)
        blocks = sums.T.split(plan.group_counts, dim=1), d_products.split(plan.group_counts), d_matrices
        for block, d_block, d_matrix in zip(*blocks, strict=True):
            torch.mm(block, d_block, out=d_matrix)
        d_sums = _multiply_groups(d_products, matrices.mT, plan.group_counts)
        return plan.groups_to_senders.multiply(d_sums), d_matrices, None


def _multiply_groups(rows: Tensor, matrices: Tensor, group_counts: list[int]) -> Tensor:
    products = torch.empty_like(rows)
    for block, matrix, out in zip(
        rows.split(group_counts), matrices, products.split(group_counts), strict=True
    ):
        torch.mm(block, matrix, out=out)
    return products
