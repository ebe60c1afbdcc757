import itertools

import numpy as np
import pytest

import fastonnx
from fastonnx.compress._rounding import jobs
from support.compressing import TARGETS, model_of, normal


def in_tiny_blocks(patch, size):
    for name, value in [
        ("BLOCK_ELEMENTS", size),
        ("_TILE_ELEMENTS", size),
        ("_TILE_SIDE", 7),
        ("_LONGEST_WHOLE_ROW", 7),
        ("_MOST_HELD_ELEMENTS", 2 * size),
    ]:
        patch.setattr(jobs, name, value)


@pytest.mark.parametrize("to", TARGETS)
@pytest.mark.parametrize("node", ["MatMul(x, w)", "MatMul(w, x)", "Gemm<transB = 1>(x, w)"])
def test_the_result_does_not_depend_on_how_a_tensor_is_cut_up(tmp_path, monkeypatch, to, node):
    block_sizes = [None] if to == "fp16" else [None, 5, 1000]
    for shape, block_size in itertools.product([(37, 23), (6, 90), (91, 4)], block_sizes):
        model = model_of(f"g (float[?, ?] x) => (float[?, ?] y) {{ y = {node} }}", w=normal(*shape))
        whole = fastonnx.compress(model, tmp_path / "whole.onnx", to, block_size=block_size)
        for size in (21, 200):
            with monkeypatch.context() as patch:
                in_tiny_blocks(patch, size)
                parts = fastonnx.compress(model, tmp_path / f"{size}.onnx", to, block_size=block_size)
            assert (tmp_path / f"{size}.onnx").read_bytes() == (tmp_path / "whole.onnx").read_bytes()
            assert np.isclose(parts.tensors[0].error, whole.tensors[0].error, rtol=1e-3)
            (tmp_path / f"{size}.onnx").unlink()
        (tmp_path / "whole.onnx").unlink()
