"""One optimiser step, replayed as a CUDA graph because kernel launches dominate its run time."""

import torch

from .devices import get_device, to_device, use_autocast
from .training_config import Batch, TrainerSettings, TrainingSpec

MAX_GRAPH_COUNT = 64  # further shapes run eagerly


class TrainingStep:
    """A callable that runs the forward pass, backward pass and optimiser update for one batch."""

    def __init__(self, spec: TrainingSpec, settings: TrainerSettings) -> None:
        self.spec, self.settings = spec, settings
        self.device = get_device(spec.network)
        self.uses_cuda_graphs = settings.cuda_graphs and self.device.type == "cuda"
        self.parameters = [parameter for group in spec.parameter_groups for parameter in group.parameters]
        # A CUDA graph would capture a float learning rate as a constant, so it is a tensor there.
        groups = [
            {
                "params": list(group.parameters),
                "weight_decay": group.weight_decay,
                "lr": torch.zeros((), device=self.device) if self.uses_cuda_graphs else 0.0,
            }
            for group in spec.parameter_groups
        ]
        optimiser_class = torch.optim.AdamW if spec.decoupled_decay else torch.optim.Adam
        self.optimiser = optimiser_class(
            groups, eps=spec.epsilon, fused=True, capturable=self.uses_cuda_graphs
        )
        self.loss_sum = torch.zeros((), dtype=torch.float64, device=self.device)
        self._seen_shapes: set[tuple] = set()
        self._graphs: dict[tuple, tuple[torch.cuda.CUDAGraph, Batch]] = {}
        if self.uses_cuda_graphs:
            self._stream, self._pool = torch.cuda.Stream(self.device), torch.cuda.graph_pool_handle()

    def __call__(self, batch: Batch, epoch: float) -> None:
        """Train on a batch of CPU tensors at the fractional `epoch`, and add its loss to `loss_sum`."""
        for group, options in zip(self.spec.parameter_groups, self.optimiser.param_groups, strict=True):
            if self.uses_cuda_graphs:
                options["lr"].fill_(group.schedule(epoch))
            else:
                options["lr"] = group.schedule(epoch)
        if self.uses_cuda_graphs:
            with torch.cuda.device(self.device):
                self._step_with_graph(batch)
        else:
            self._step(to_device(batch, self.device))

    def _step(self, batch: Batch) -> None:
        with use_autocast(self.device, self.settings.precision):
            loss = self.spec.loss(batch)
        loss.backward()
        if self.settings.clip_norm:
            torch.nn.utils.clip_grad_norm_(self.parameters, self.settings.clip_norm, foreach=True)
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.loss_sum += loss.detach()

    def _step_with_graph(self, batch: Batch) -> None:
        shapes = tuple((name, *tensor.shape) for name, tensor in batch.items())
        if shapes not in self._graphs:
            if shapes not in self._seen_shapes or len(self._graphs) == MAX_GRAPH_COUNT:
                self._seen_shapes.add(shapes)
                self._run_warmup_step(batch)
                return
            self._graphs[shapes] = self._capture_graph(batch)
        graph, inputs = self._graphs[shapes]
        for name, tensor in batch.items():
            inputs[name].copy_(tensor, non_blocking=True)
        graph.replay()

    def _run_warmup_step(self, batch: Batch) -> None:
        """Run the first step of a shape eagerly, which compiles kernels and creates the optimiser state."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            self._step(to_device(batch, self.device))
        torch.cuda.current_stream().wait_stream(self._stream)

    def _capture_graph(self, batch: Batch) -> tuple[torch.cuda.CUDAGraph, Batch]:
        # The graphs can share a memory pool because none leaves a result or a gradient in it.
        graph, inputs = torch.cuda.CUDAGraph(), to_device(batch, self.device)
        with torch.cuda.graph(graph, pool=self._pool, stream=self._stream):
            self._step(inputs)
        return graph, inputs
