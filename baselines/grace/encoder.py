"""The Uni-Mol encoder. Its parameter names match those of the published checkpoint."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ccsbench.errors import InvalidArgumentError

from ..neural.devices import supports_triton
from ..neural.training_config import Batch, validate_network_settings
from .attention import HEAD_WIDTH, Attention, apply_dropout, create_attention
from .batching import PAD, SYMBOLS, get_pair_indices

# The embedding rows of PAD, CLS, SEP and UNK. unimol-tools 0.1.5 changed them and kept the weights.
_SPECIAL_TOKEN_IDS = {"dictionary": (0, 1, 2, 3), "unimol_tools_0.1.5": (2, 0, 3, 1)}
_GAUSSIANS_PER_CHUNK = 2**18


@dataclass(frozen=True)
class EncoderSettings:
    """The encoder's settings, shared by pretraining and fine-tuning."""

    layers: int = 15
    width: int = 512
    gaussians: int = 128
    hydrogens: bool = True  # without them, a lipid has a sixth of the atom pairs
    dropout: float = 0.1
    numbering: Literal["dictionary", "unimol_tools_0.1.5"] = "dictionary"
    kernels: bool = True  # use Triton on a GPU that supports it; false uses plain PyTorch

    def validate_encoder_settings(self) -> None:
        validate_network_settings(self, "layers", "width", "gaussians")
        if self.width % HEAD_WIDTH:
            raise InvalidArgumentError(f"Setting width must be a multiple of {HEAD_WIDTH}, got {self.width}.")


@dataclass
class EncoderOutput:
    states: Tensor  # a row for each token or, with `only_cls`, for each of `batch["cls"]`
    query: Tensor  # the query and key token indices of each pair slot
    key: Tensor
    initial_scores: Tensor  # heads × pair slots
    attention: Attention


class UniMolEncoder(nn.Module):
    """A transformer over atoms, whose attention scores start from interatomic distances."""

    rows: Tensor  # the embedding row of each token

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.dropout, self.kernels = settings.dropout, settings.kernels
        token_ids = torch.tensor([*_SPECIAL_TOKEN_IDS[settings.numbering], *range(4, len(SYMBOLS))])
        self.register_buffer("rows", token_ids, persistent=False)
        self.embed_tokens = nn.Embedding(len(SYMBOLS), settings.width)
        self.gbf = _GaussianBasis(settings.gaussians)
        self.gbf_proj = TwoLayerMLP(settings.gaussians, settings.width // HEAD_WIDTH)
        self.encoder = _LayerStack(settings.layers, settings.width)
        nn.init.normal_(self.embed_tokens.weight, std=0.02)
        # Large enough that attention depends on distance from the first step.
        for layer in (self.gbf_proj.linear1, self.gbf_proj.linear2):
            nn.init.normal_(layer.weight, std=2 / math.sqrt(settings.gaussians))

    @property
    def fused(self) -> bool:
        return self.kernels and supports_triton(self.rows.device)

    def forward(
        self,
        batch: Batch,
        cls_offsets: Tensor | None = None,
        adapters: Sequence[nn.Module] = (),
        only_cls: bool = False,
    ) -> EncoderOutput:
        """Encode a packed batch, and return its token states and attention scores.

        `cls_offsets` has a row for each of `batch["cls"]`. `adapters` modify each layer's Q, K and V.
        """
        dropout_rate = self.dropout if self.training else 0.0
        token_ids, (query, key) = self.rows[batch["tokens"]], get_pair_indices(batch)
        # On a CPU, chunks that fit in the cache are several times faster than one pass.
        chunk_size = len(query) if query.is_cuda else _GAUSSIANS_PER_CHUNK // self.gbf.means.embedding_dim + 1
        chunks = zip(query.split(chunk_size), key.split(chunk_size), strict=True)
        scores = torch.cat(
            [self._compute_initial_scores(token_ids, batch["coordinates"], *pair) for pair in chunks], dim=1
        )
        attention = create_attention(scores, batch, self.fused)

        states = self.encoder.emb_layer_norm(self.embed_tokens.weight.index_select(0, token_ids))
        if cls_offsets is not None:
            states = states.index_add(0, batch["cls"].flatten(), cls_offsets)
        states = apply_dropout(states, dropout_rate)
        layers = cast("list[_UniMolLayer]", list(self.encoder.layers))
        for index, layer in enumerate(layers):
            attended = layer.attend(states, attention, dropout_rate, adapters[index] if adapters else None)
            if only_cls and layer is layers[-1]:  # the atom states are not needed after this
                states, attended = (
                    tensor.index_select(0, batch["cls"].flatten()) for tensor in (states, attended)
                )
            states = layer.update(states, attended, dropout_rate)
        return EncoderOutput(self.encoder.final_layer_norm(states), query, key, scores, attention)

    def _compute_initial_scores(
        self, token_ids: Tensor, coordinates: Tensor, query: Tensor, key: Tensor
    ) -> Tensor:
        """Return the attention bias, heads × pairs, from each pair's distance and elements."""
        distances = (coordinates.index_select(0, query) - coordinates.index_select(0, key)).norm(dim=1)
        query_ids, key_ids = token_ids.index_select(0, query), token_ids.index_select(0, key)
        scores = self.gbf_proj(self.gbf(distances, query_ids * len(SYMBOLS) + key_ids)).T
        return scores.masked_fill(key_ids == self.rows[PAD], -math.inf)


class TwoLayerMLP(nn.Module):
    def __init__(self, width: int, output_width: int) -> None:
        super().__init__()
        self.linear1, self.linear2 = nn.Linear(width, width), nn.Linear(width, output_width)

    def forward(self, values: Tensor) -> Tensor:
        return self.linear2(F.gelu(self.linear1(values)))


class _GaussianBasis(nn.Module):
    def __init__(self, count: int) -> None:
        super().__init__()
        self.means, self.stds = nn.Embedding(1, count), nn.Embedding(1, count)
        self.mul, self.bias = nn.Embedding(len(SYMBOLS) ** 2, 1), nn.Embedding(len(SYMBOLS) ** 2, 1)
        # Uni-Mol initialises all means within 3 Å; after brief pretraining, those would not span a lipid.
        with torch.no_grad():
            self.means.weight.copy_(24 * torch.linspace(0, 1, count) ** 2)
            self.stds.weight.copy_(0.2 + self.means.weight / 8)
        nn.init.ones_(self.mul.weight)
        nn.init.zeros_(self.bias.weight)

    def forward(self, distances: Tensor, edge_types: Tensor) -> Tensor:
        scale, shift = (table.weight[:, 0].index_select(0, edge_types) for table in (self.mul, self.bias))
        stds = self.stds.weight.abs() + 1e-5
        offsets = torch.addcmul(shift, scale, distances)[:, None] - self.means.weight
        log_height = -torch.log(stds * math.sqrt(2 * 3.14159))
        exponent = offsets.square().mul_(-0.5 / stds**2).add_(log_height)
        # Without the clamp, the tails are denormal floats, which are many times slower on a CPU.
        return (exponent if exponent.is_cuda else exponent.clamp_(min=-30)).exp_()


class _LayerStack(nn.Module):
    def __init__(self, layer_count: int, width: int) -> None:
        super().__init__()
        self.emb_layer_norm, self.final_layer_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.layers = nn.ModuleList(_UniMolLayer(width) for _ in range(layer_count))


class _UniMolLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        projections = {"in_proj": nn.Linear(width, 3 * width), "out_proj": nn.Linear(width, width)}
        self.self_attn = nn.ModuleDict(projections)
        self.self_attn_layer_norm, self.final_layer_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.fc1, self.fc2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def attend(
        self, states: Tensor, attention: Attention, dropout_rate: float, adapter: nn.Module | None
    ) -> Tensor:
        normed = self.self_attn_layer_norm(states)
        qkv = self.self_attn["in_proj"](normed)
        return attention(qkv if adapter is None else adapter(normed, qkv), dropout_rate)

    def update(self, states: Tensor, attended: Tensor, dropout_rate: float) -> Tensor:
        states = states + apply_dropout(self.self_attn["out_proj"](attended), dropout_rate)
        return states + apply_dropout(self.fc2(F.gelu(self.fc1(self.final_layer_norm(states)))), dropout_rate)
