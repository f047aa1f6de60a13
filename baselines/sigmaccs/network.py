"""The SigmaCCS network: three edge-conditioned convolutions, sum pooling and a multilayer perceptron."""

from collections.abc import Mapping
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

BOND_ORDERS = (1.0, 1.5, 2.0, 3.0)
CONVOLUTION_COUNT = 3
CHANNEL_COUNT = 16
KERNEL_WIDTHS = (len(BOND_ORDERS), 64, 64, 64, 64)


class SigmaCCSNetwork(nn.Module):
    def __init__(self, atom_features: int, adducts: int, width: int, layers: int, mean_ccs: float) -> None:
        super().__init__()
        input_widths = (atom_features, *[CHANNEL_COUNT] * (CONVOLUTION_COUNT - 1))
        self.convolutions = nn.ModuleList(
            EdgeConditionedConvolution(input_width) for input_width in input_widths
        )
        # The convolutions' kernel networks have the same shape and input, so they run as one batch.
        self.kernel_weights = nn.ParameterList(
            torch.stack([_create_glorot_weights(*shape) for _ in input_widths])
            for shape in pairwise(KERNEL_WIDTHS)
        )
        self.kernel_biases = nn.ParameterList(
            torch.zeros(CONVOLUTION_COUNT, 1, kernel_width) for kernel_width in KERNEL_WIDTHS[1:]
        )
        shapes = list(pairwise([adducts + CHANNEL_COUNT, *[width] * layers]))
        self.dense_weights = nn.ParameterList(_create_glorot_weights(*shape) for shape in shapes)
        self.dense_biases = nn.ParameterList(torch.zeros(width) for _ in shapes)
        self.output_weight = nn.Parameter(_create_glorot_weights(width, 1))
        self.output_bias = nn.Parameter(torch.ones(1) * mean_ccs)  # a zero bias can kill the last ReLU

    def get_penalised_parameters(self) -> list[nn.Parameter]:
        """Return the weights that the L2 penalty applies to."""
        roots = [module.root for module in self.modules() if isinstance(module, EdgeConditionedConvolution)]
        return [*roots, *self.kernel_weights, *self.dense_weights]

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        """Return the CCS for each one-hot row of `batch["adducts"]`, from the arrays of `pack_graphs`."""
        states, adducts = batch["atoms"], batch["adducts"]
        # There are only four bond orders, so each kernel is computed once rather than once an edge.
        orders = torch.eye(len(BOND_ORDERS), dtype=states.dtype, device=states.device)
        orders = orders.expand(CONVOLUTION_COUNT, -1, -1)
        for weight, bias in zip(self.kernel_weights, self.kernel_biases, strict=True):
            orders = torch.baddbmm(bias, orders, weight).relu_()
        message_indices = (batch["kinds"] * len(states) + batch["neighbours"]).flatten()
        for convolution, hidden in zip(self.convolutions, orders, strict=True):
            states = convolution(states, hidden, message_indices)

        membership = batch["owner"] == torch.arange(len(adducts), device=states.device)[:, None]
        values = torch.cat([adducts, membership.to(states.dtype) @ states], dim=1)
        for weight, bias in zip(self.dense_weights, self.dense_biases, strict=True):
            values = torch.addmm(bias, values, weight).relu_()
        return torch.addmm(self.output_bias, values, self.output_weight).relu().squeeze(1)


class EdgeConditionedConvolution(nn.Module):
    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.root = nn.Parameter(_create_glorot_weights(input_width, CHANNEL_COUNT))
        self.bias = nn.Parameter(torch.zeros(CHANNEL_COUNT))
        self.kernel_weight = nn.Parameter(
            _create_glorot_weights(KERNEL_WIDTHS[-1], input_width * CHANNEL_COUNT)
        )
        self.kernel_bias = nn.Parameter(torch.zeros(input_width * CHANNEL_COUNT))

    def forward(self, states: Tensor, hidden: Tensor, message_indices: Tensor) -> Tensor:
        order_kernels = torch.addmm(self.kernel_bias, hidden, self.kernel_weight).view(-1, *self.root.shape)
        kind_kernels = torch.cat([torch.zeros_like(self.root)[None], self.root[None], order_kernels])
        candidate_messages = torch.bmm(states.expand(len(kind_kernels), -1, -1), kind_kernels).view(
            -1, CHANNEL_COUNT
        )
        return F.relu(
            candidate_messages.index_select(0, message_indices).view(-1, len(states), CHANNEL_COUNT).sum(0)
            + self.bias
        )


def _create_glorot_weights(input_width: int, output_width: int) -> Tensor:
    return nn.init.xavier_uniform_(torch.empty(input_width, output_width))
