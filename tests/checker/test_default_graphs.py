"""A graph that is the default of a function's attribute is judged where the function uses it."""

import pytest

from fastonnx import checker
from support.checking import errors_of, model_from, onnx_error

USE = "If(c) <then_branch: graph = @branch, else_branch: graph = @branch>"
NESTED_USE = f"""y = If(c) <
    then_branch = yes () => (float[2] deep) {{ inner = Neg(x) deep = {USE} }},
    else_branch = no () => (float[2] plain) {{ plain = Abs(x) }}
>"""


def model_with(default, body):
    return model_from(f"""
        main (bool c, float[2] x) => (float[2] y) {{ y = local.Choose(c, x) }}
        <domain: "local", opset_import: ["": 21]>
        Choose <branch: graph = fallback () => (float[2] made) {{ {default} }}, slope: float = 0.5> (c, x) => (y) {{
            {body}
        }}""")


@pytest.mark.parametrize(
    ("default", "body"),
    [
        ("made = Relu(x)", f"y = {USE}"),
        ("made = Relu(earlier)", f"earlier = Neg(x) y = {USE}"),
        ("made = Relu(inner)", NESTED_USE),
        ("later = Neg(x) made = Relu(later)", f"chosen = {USE} later = Neg(chosen) y = Abs(later)"),
        ("made = Relu(x)", "y = Neg(x)"),
    ],
)
def test_it_may_capture_what_is_in_reach_of_its_use(default, body):
    model = model_with(default, body)
    assert checker.diagnose(model, full_check=True) == []
    assert onnx_error(model, full_check=True) is None


@pytest.mark.parametrize(
    ("default", "body", "code"),
    [
        ("made = Relu(later)", f"chosen = {USE} later = Neg(x) y = Add(chosen, later)", "input-not-defined"),
        ("made = Relu(y)", f"y = {USE}", "input-not-defined"),
        ("made = Relu(inner)", f"{NESTED_USE} outside = {USE}", "input-not-defined"),
        ("made = Relu(y)", "y = Neg(x)", "input-not-defined"),
        ("made = Relu(x)", f"first = {USE} made = Neg(first) y = {USE}", "not-ssa"),
        (
            "made = LeakyRelu<alpha: float = @slope>(x)",
            f"leaked = LeakyRelu<alpha: float = @slope>(x) y = {USE}",
            "attribute-reference-invalid",
        ),
        ("made = Relu(x)", "y = Softmax<axis: int = @branch>(x)", "attribute-reference-invalid"),
    ],
)
def test_a_fault_at_any_use_is_reported_once(default, body, code):
    model = model_with(default, body)
    assert [error.code for error in errors_of(model)] == [code]
    assert onnx_error(model) is not None
