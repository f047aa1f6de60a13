"""The Triton kernels against plain PyTorch: on a GPU, or slowly on a CPU with TRITON_INTERPRET=1."""

import os

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("triton")
if not (torch.cuda.is_available() or os.environ.get("TRITON_INTERPRET")):
    pytest.skip("needs a CUDA device", allow_module_level=True)

from ccsbench_baselines.graphccs.features import build_ion_graph
from ccsbench_baselines.graphccs.network import GraphCCSNetwork
from ccsbench_baselines.neural.graph_batching import pack_graphs

DEVICE, WIDTH = "cuda" if torch.cuda.is_available() else "cpu", 80
IONS = [("Oc1ccccc1/C=C/C#N", "[M+Na]+"), ("CS(F)(F)(F)(F)F", "[M+H]+"), ("CC(=O)O", "[M-H]-")]


def run_layers(method_name, precision, dropout=0.0, shift=0.0):
    """Return the loss, the states, and the gradients of the input and of every parameter of the layers."""
    arrays = pack_graphs([build_ion_graph(*ion) for ion in IONS], 3)
    batch = {name: torch.from_numpy(values).to(DEVICE) for name, values in arrays.items()}
    torch.manual_seed(0)
    network = GraphCCSNetwork(WIDTH, 2, 8, dropout).to(DEVICE)
    for scale in network.scales:
        torch.nn.init.normal_(scale)
    inputs = (2 * torch.randn(len(batch["owner"]), WIDTH, device=DEVICE) + shift).requires_grad_()
    states = getattr(network, method_name)(inputs, batch, precision)
    parameters = [*network.embed_edges.parameters(), *network.linears.parameters(), *network.scales]
    loss = (states / 4).sin().sum()
    return loss, states, *torch.autograd.grad(loss, [inputs, *parameters])


@pytest.mark.parametrize(("precision", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.08)])
def test_apply_fused_layers_matches_plain_layers(precision, tolerance):
    if precision == torch.bfloat16 and DEVICE == "cpu":
        pytest.skip("the interpreter has no bfloat16")
    expected, actual = run_layers("apply_layers", torch.float32), run_layers("apply_fused_layers", precision)
    for actual_tensor, expected_tensor in zip(actual[1:], expected[1:], strict=True):
        assert (actual_tensor - expected_tensor).norm() / expected_tensor.norm() < tolerance


def test_apply_fused_layers_dropout_gradient():
    def run(shift):
        return run_layers("apply_fused_layers", torch.float32, dropout=0.25, shift=shift)

    _, states, gradient, *_ = run(0.0)
    assert not torch.allclose(states, run_layers("apply_fused_layers", torch.float32)[1])
    step = 0.1 * gradient / gradient.norm()
    slope = (run(step)[0] - run(-step)[0]) / 0.2
    assert slope.item() == pytest.approx(gradient.norm().item(), rel=0.01)
