"""Sizes that follow from a pair of nodes."""

import pytest

from fastonnx import parser, shape_inference


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        ("m = ConstantOfShape<value = int64[1] {1}>(s)", "int64[2, 3*n]"),
        ("m = ConstantOfShape(s)", "int64[2, 0]"),
        ("ones = ConstantOfShape<value = float[1] {1}>(s)  m = Mul(ones, x)", "int64[2, unk__0]"),
    ],
)
def test_non_zero_of_a_filled_tensor_does_not_depend_on_data(made, expected):
    model = parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21]> g (float[n,3] x) => (y) {{ s = Shape(x)  {made}  y = NonZero(m) }}'
    )
    assert str(shape_inference.infer(model)["y"]) == expected
