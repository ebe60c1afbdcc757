"""Models of any opset, and the check that a converted one is valid and computes the same."""

import numpy as np
import onnx

from fastonnx import checker, helper, parser
from fastonnx.version_converter import convert_version
from support.oracle import run, theirs

NEWEST_IN_RUNTIME = 28


def at_opset(opset, text):
    ir_version = max(4, helper.find_min_ir_version_for([helper.make_opsetid("", opset)]))
    if "<domain:" in text:
        return parser.parse_model(f'<ir_version: {max(ir_version, 9)}, opset_import: ["": {opset}, "local": 1]> {text}')
    return parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["": {opset}]> {text}')


def random_feeds(model, size=5):
    """Each symbolic dimension gets `size`."""
    rng = np.random.default_rng(0)
    feeds = {}
    for info in model.graph.input:
        tensor = info.type.tensor_type
        shape = [size if dim.dim_param else dim.dim_value for dim in tensor.shape.dim]
        feeds[info.name] = np.array(rng.standard_normal(shape) * 3, helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    return feeds


def assert_valid(model):
    checker.check_model(model, full_check=True)
    onnx.checker.check_model(theirs(model), full_check=True)


def assert_same_outputs(found, expected):
    assert len(found) == len(expected)
    for ours, wanted in zip(found, expected, strict=True):
        if isinstance(wanted, list):
            assert_same_outputs(ours, wanted)
        elif isinstance(wanted, np.ndarray) and wanted.dtype.kind == "f":
            np.testing.assert_allclose(ours, wanted, rtol=1e-4, atol=1e-5, strict=True)
        else:
            np.testing.assert_array_equal(ours, wanted, strict=True)


def assert_converts(model, *targets, **given):
    """Converts to each target in turn, each time from the last result, which it returns."""
    feeds = random_feeds(model) | given
    expected = run(model, feeds)
    for target in targets:
        before = model.SerializeToString()
        source, model = model, convert_version(model, target)
        assert source.SerializeToString() == before
        assert model.opset_import[0].version == target
        assert_valid(model)
        assert_same_outputs(run(model, feeds), expected)
    return model
