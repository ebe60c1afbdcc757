"""Parameters and MACs of exported networks, against PyTorch's own counts."""

import io
import warnings

import pytest

import fastonnx
from fastonnx import analysis

torch = pytest.importorskip("torch")
nn = torch.nn


def convolutional():
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 5, stride=2, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2)),
        *(nn.Conv2d(8, 16, 3, groups=4, dilation=2, bias=False), nn.Hardswish(), nn.ConvTranspose2d(16, 6, 3, 2)),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(6, 10)),
    )


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.norm = nn.Embedding(50, 16), nn.LayerNorm(16)
        self.qkv, self.mlp = nn.Linear(16, 48), nn.Sequential(nn.Linear(16, 40), nn.GELU(), nn.Linear(40, 16))
        self.head = nn.Linear(16, 50, bias=False)
        self.head.weight = self.embedding.weight

    def forward(self, tokens):
        x = self.embedding(tokens)
        q, k, v = (part.unflatten(-1, (2, 8)).transpose(1, 2) for part in self.qkv(self.norm(x)).chunk(3, -1))
        x = x + ((q @ k.transpose(2, 3) / 8**0.5).softmax(-1) @ v).transpose(1, 2).flatten(2)
        return self.head(x + self.mlp(x))


def exported(network, example, axes, dynamo):
    """Unoptimised, because folding would store a tied weight a second time, transposed."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if dynamo:
            pytest.importorskip("onnxscript")
            program = torch.onnx.export(network, (example,), dynamic_shapes=(axes,), dynamo=True, optimize=False)
            return fastonnx.load_from_string(program.model_proto.SerializeToString())
        file = io.BytesIO()
        options = {"input_names": ["x"], "dynamic_axes": {"x": axes}, "do_constant_folding": False}
        torch.onnx.export(network, (example,), file, dynamo=False, **options)
        return fastonnx.load_from_string(file.getvalue())


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize(
    ("build", "feed", "axes"),
    [
        (convolutional, lambda b, h, w: torch.zeros(b, 3, h, w), {0: "b", 2: "h", 3: "w"}),
        (Transformer, lambda b, h, w: torch.zeros(b, h, dtype=torch.long), {0: "b", 1: "h"}),
    ],
)
def test_parameters_and_macs_are_pytorchs(build, feed, axes, dynamo):
    from torch.utils.flop_counter import FlopCounterMode

    torch.manual_seed(0)
    network = build().eval()
    for parameter in network.parameters():  # Exporters merge weights that are equal.
        nn.init.normal_(parameter)
    model = exported(network, feed(2, 40, 44), axes, dynamo)
    costs = analysis.profile(model)
    assert costs.uncosted == []
    for sizes in ({"b": 1, "h": 33, "w": 50}, {"b": 3, "h": 64, "w": 47}):
        with FlopCounterMode(display=False) as counter:
            network(feed(**sizes))
        assert 2 * costs.macs.evaluate(sizes) == counter.get_total_flops()

    # The exporters add shapes, axes and scalars, which are stored numbers too.
    tensors = analysis.weight_stats(model).tensors
    added = sum(tensor.elements for tensor in tensors if tensor.elem_type != 1 or tensor.elements == 1)
    assert costs.parameters - added == sum(parameter.numel() for parameter in network.parameters())
