import sys
from io import BytesIO

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from PIL import Image

from support.evaluating import assert_close, assert_like_onnxruntime, evaluate, node_model, run_node
from support.operands import numbers
from support.rules import problems


def encoded(pixels, kind="PNG"):
    stream = BytesIO()
    Image.fromarray(pixels).save(stream, kind)
    return np.frombuffer(stream.getvalue(), np.uint8)


@pytest.mark.parametrize("pixels", [np.uint8([[9]]), np.uint8([[[9, 9, 9, 100]]]), np.uint16([[9 * 257]])])
@pytest.mark.parametrize(("pixel_format", "channels"), [("RGB", 3), ("Grayscale", 1)])
def test_any_image_is_decoded_to_the_channels_asked_for(pixels, pixel_format, channels):
    assert run_node("ImageDecoder", encoded(pixels), pixel_format=pixel_format)[0].tolist() == [[[9] * channels]]


@pytest.mark.parametrize(
    "stream", [np.uint8([1, 2]), encoded(np.eye(40, dtype=np.uint8))[:60], encoded(np.uint8([[1]]), "GIF")]
)
def test_what_is_no_image_of_the_specs_formats_is_empty(stream):
    assert run_node("ImageDecoder", stream)[0].shape == (0, 0, 3)


def test_decoding_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.raises(ImportError, match=r"fastonnx\[image\]"):
        run_node("ImageDecoder", np.uint8([1]))


@pytest.mark.parametrize("mode", ["DCR", "CRD"])
@pytest.mark.parametrize("batch", [0, 2])
def test_depth_and_space_undo_each_other(mode, batch):
    x = numbers((batch, 18, 3, 6))
    assert_like_onnxruntime("DepthToSpace", x, blocksize=3, mode=mode)
    assert_like_onnxruntime("SpaceToDepth", x, blocksize=3)
    [spread] = run_node("DepthToSpace", x, blocksize=3, mode=mode)
    assert np.array_equal(run_node("SpaceToDepth", spread, blocksize=3, mode=mode, opset=28)[0], x)


@pytest.mark.parametrize("seed", range(12))
def test_col2im_is_onnxs(seed):
    """ONNX Runtime misplaces some padded blocks of three axes."""
    rng = np.random.default_rng(seed)
    rank = seed % 3 + 1
    image, (block, strides, dilations), pads = (
        rng.integers(5, 8, rank),
        rng.integers(1, 3, (3, rank)),
        rng.integers(0, 3, (2, rank)),
    )
    counts = (image + pads.sum(0) - dilations * (block - 1) - 1) // strides + 1
    attributes = {"strides": strides.tolist(), "dilations": dilations.tolist(), "pads": pads.ravel().tolist()}
    model, feeds = node_model("Col2Im", [numbers((2, 2 * block.prod(), counts.prod())), image, block], **attributes)
    outputs = evaluate(model, feeds)
    assert_close(outputs, ReferenceEvaluator(model).run(None, feeds))
    assert problems(model, outputs) == []
