"""The GRACE network: the Uni-Mol encoder with an adduct offset, LoRA, conformer pooling and a head."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..neural.training_config import Batch
from .batching import THERMAL_ENERGY
from .encoder import UniMolEncoder
from .settings import GraceSettings

LORA_ALPHA = 32


class Lora(nn.Module):
    """Low-rank adaptation (LoRA) of one layer's Q and V projections."""

    placement: Tensor

    def __init__(self, width: int, rank: int, scale: float) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.empty(2, rank, width).uniform_(-1, 1) / math.sqrt(width))
        self.up = nn.Parameter(torch.zeros(width, 2, rank))
        placement = scale * torch.tensor([[1.0, 0], [0, 0], [0, 1]])  # maps the two updates to Q, K and V
        self.register_buffer("placement", placement.view(3, 1, 2, 1), persistent=False)

    def forward(self, inputs: Tensor, qkv: Tensor) -> Tensor:
        up = (self.placement * self.up).view(qkv.shape[1], -1)
        return torch.addmm(qkv, F.linear(inputs, self.down.flatten(0, 1)), up.T)


class GraceNetwork(nn.Module):
    """A network that adds its output to `batch["base"]`: the ridge prediction, or else the mean CCS."""

    def __init__(self, settings: GraceSettings, adduct_count: int) -> None:
        super().__init__()
        self.settings, self.adducts, width = settings, adduct_count, settings.width
        self.unimol = UniMolEncoder(settings).requires_grad_(settings.encoder_rate > 0)
        self.unimol.gbf.requires_grad_(False)
        lora_scale = settings.lora_scale or LORA_ALPHA / settings.lora_rank
        self.lora = nn.ModuleList(Lora(width, settings.lora_rank, lora_scale) for _ in range(settings.layers))
        input_width = width
        if settings.fusion == "early":
            self.adduct_offset = nn.Parameter(torch.zeros(adduct_count, width))
        else:
            input_width += adduct_count
        if settings.readout == "gasteiger":
            self.atom_score = nn.Parameter(torch.zeros(width))
            self.charge_weight = nn.Parameter(torch.zeros(()))
            input_width += width
        if settings.pooling == "learned":
            self.conformer_score = nn.Parameter(torch.zeros(width))
        hidden_width, output = settings.head_width, nn.Linear(settings.head_width, 1)
        self.head = nn.Sequential(
            nn.LayerNorm(input_width),
            *(nn.Linear(input_width, hidden_width), nn.GELU(), nn.Dropout(settings.dropout)),
            *(nn.Linear(hidden_width, hidden_width), nn.GELU(), nn.Dropout(settings.dropout)),
            output,
        )
        if settings.residual:
            nn.init.zeros_(output.weight)
            nn.init.zeros_(output.bias)

    def forward(self, batch: Batch) -> Tensor:
        cls, adduct, offsets = batch["cls"], batch["adduct"], None
        if self.settings.fusion == "early":
            offsets = self.adduct_offset.index_select(0, adduct[:, None].expand_as(cls).flatten())
        only_cls = self.settings.readout == "cls"
        states = self.unimol(batch, offsets, self.lora, only_cls).states.float()
        with torch.autocast(states.device.type, enabled=False):  # bfloat16 would round the CCS
            embeddings = (states if only_cls else states.index_select(0, cls.flatten())).view(*cls.shape, -1)
            weights = self._compute_conformer_weights(embeddings, batch["energies"])
            if self.settings.readout == "gasteiger":
                embeddings = torch.cat([embeddings, self._pool_atoms(states, batch)], dim=-1)
            pooled = (weights[..., None] * embeddings).sum(1)
            if self.settings.fusion == "late":
                one_hot = adduct[:, None] == torch.arange(self.adducts, device=adduct.device)
                pooled = torch.cat([pooled, one_hot], dim=1)
            return batch["base"] + self.head(pooled)[:, 0]

    def group_parameters_by_role(self) -> dict[str, list[nn.Parameter]]:
        """Return the trainable parameters, keyed by `encoder`, `adapter` and `head`."""
        roles = {"unimol": "encoder", "lora": "adapter", "adduct_offset": "adapter"}
        parameters_by_role: dict[str, list[nn.Parameter]] = {}
        for name, parameter in self.named_parameters():
            if parameter.requires_grad:
                parameters_by_role.setdefault(roles.get(name.split(".")[0], "head"), []).append(parameter)
        return parameters_by_role

    def _compute_conformer_weights(self, embeddings: Tensor, energies: Tensor) -> Tensor:
        if self.settings.pooling == "boltzmann":
            return ((energies.amin(1, keepdim=True) - energies) / THERMAL_ENERGY).softmax(1)
        is_learned = self.settings.pooling == "learned"
        scores = embeddings @ self.conformer_score if is_learned else torch.zeros_like(energies)
        return scores.masked_fill(energies.isinf(), -math.inf).softmax(1)

    def _pool_atoms(self, states: Tensor, batch: Batch) -> Tensor:
        """Return each conformer's attention-pooled atom states, biased to charges opposite to the ion's."""
        offset_from_cls = torch.arange(len(states), device=states.device) - batch["cls"][..., None]
        is_atom = (offset_from_cls > 0) & (offset_from_cls <= batch["atoms"][:, None, None])
        charge_bias = self.charge_weight * batch["sign"][:, None, None] * batch["charges"]
        return torch.where(is_atom, states @ self.atom_score - charge_bias, -math.inf).softmax(-1) @ states
