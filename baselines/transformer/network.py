"""The SMILES encoder, with its pretraining and CCS heads."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from .tokenizer import GEOMETRY, GEOMETRY_TOKEN_COUNT, MASK, MAX_LENGTH, VOCABULARY_SIZE

ADDUCT_WIDTH = 32
MASKED_FRACTION_RANGE = (0.15, 0.25)
Batch = Mapping[str, Tensor]
# Excludes cuDNN, which builds a new execution plan for every shape.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class SmilesEncoder(nn.Module):
    def __init__(self, width: int, layers: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.width = width
        self.tokens = nn.Embedding(VOCABULARY_SIZE, width)
        self.positions = nn.Embedding(MAX_LENGTH, width)
        for embedding in (self.tokens, self.positions):
            nn.init.normal_(embedding.weight, std=0.1)
        self.dropout = nn.Dropout(dropout)
        self.layers = nn.ModuleList(TransformerLayer(width, heads, dropout) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, batch: Batch, extra_embeddings: Tensor | None = None) -> Tensor:
        """Return hidden states for the arrays of `pack_tokens`, with any `extra_embeddings` added."""
        states = self.tokens(batch["tokens"]) + self.positions(batch["positions"])
        states = self.dropout(states if extra_embeddings is None else states + extra_embeddings)
        attention_mask = batch["owner"][:, None, :, None] == batch["owner"][:, None, None, :]
        with sdpa_kernel(_ATTENTION_KERNELS):
            for layer in self.layers:
                states = layer(states, attention_mask)
        return self.norm(states)


class TransformerLayer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.dropout = nn.Dropout(dropout)
        self.query_key_value = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.output = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, states: Tensor, attention_mask: Tensor) -> Tensor:
        query, key, value = (
            self.query_key_value(states).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        attended = F.scaled_dot_product_attention(query, key, value, attention_mask)
        states = states + self.dropout(self.output(attended.transpose(1, 2).flatten(2)))
        return states + self.dropout(self.feed_forward(states))


def pool_sequences(states: Tensor, owner: Tensor, sequence_count: int) -> Tensor:
    """Return the mean hidden state of each sequence."""
    membership = (owner.flatten() == torch.arange(sequence_count, device=owner.device)[:, None]).to(
        states.dtype
    )
    return membership @ states.flatten(0, 1) / membership.sum(dim=1, keepdim=True)


class PretrainingNetwork(nn.Module):
    def __init__(self, encoder: SmilesEncoder, properties: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.vocabulary = nn.Linear(encoder.width, VOCABULARY_SIZE)
        self.properties = nn.Linear(encoder.width, properties) if properties else None

    def forward(self, batch: Batch) -> Tensor:
        """Return the masked-token cross-entropy, plus the squared error of any standardised `properties`."""
        tokens, owner = batch["tokens"], batch["owner"]
        masked_fractions = torch.empty(len(batch["properties"]), device=tokens.device).uniform_(
            *MASKED_FRACTION_RANGE
        )
        is_masked = (torch.rand(tokens.shape, device=tokens.device) < masked_fractions[owner]) & (owner >= 0)
        states = self.encoder({**batch, "tokens": tokens.masked_fill(is_masked, MASK)})
        losses = F.cross_entropy(self.vocabulary(states).flatten(0, 1), tokens.flatten(), reduction="none")
        loss = (losses * is_masked.flatten()).sum() / is_masked.sum().clamp(min=1)
        if self.properties is None:
            return loss
        predicted = self.properties(pool_sequences(states, owner, len(masked_fractions)))
        return loss + F.mse_loss(predicted.float(), batch["properties"])


class CCSNetwork(nn.Module):
    def __init__(self, encoder: SmilesEncoder, adducts: int, instruments: int, shape_features: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.adducts = nn.Embedding(adducts, ADDUCT_WIDTH)
        self.head = nn.Sequential(
            nn.Linear(encoder.width + ADDUCT_WIDTH + 1, 256), nn.GELU(),
            nn.Linear(256, 128), nn.GELU(),
            nn.Linear(128, 1),
        )  # fmt: skip
        self.offsets = nn.Parameter(torch.zeros(instruments)) if instruments else None
        self.geometry = (
            nn.Linear(shape_features, GEOMETRY_TOKEN_COUNT * encoder.width) if shape_features else None
        )

    def forward(self, batch: Batch) -> Tensor:
        """Return standardised CCS. A row of `instruments` weights the offsets, and is zero if unknown."""
        states = self.encoder(batch, self._embed_geometry_tokens(batch))
        with torch.autocast(states.device.type, enabled=False):  # bfloat16 is too coarse for the result
            pooled = pool_sequences(states.to(batch["mass"].dtype), batch["owner"], len(batch["mass"]))
            inputs = torch.cat([pooled, self.adducts(batch["adduct"]), batch["mass"][:, None]], dim=1)
            ccs = self.head(inputs).squeeze(1)
            return ccs if self.offsets is None else ccs + batch["instruments"] @ self.offsets

    def _embed_geometry_tokens(self, batch: Batch) -> Tensor | None:
        if self.geometry is None:
            return None
        is_geometry = batch["tokens"] == GEOMETRY
        geometry_index = (
            is_geometry.cumsum(dim=1) - 1
        )  # a sequence's geometry tokens are contiguous, in one row
        vectors = self.geometry(batch["shape"]).view(-1, self.encoder.width)
        index = batch["owner"].clamp(min=0) * GEOMETRY_TOKEN_COUNT + geometry_index % GEOMETRY_TOKEN_COUNT
        return F.embedding(index, vectors) * is_geometry[..., None]
