import pytest

from fastonnx import defs, parser, shape_inference
from fastonnx.checker import ValidationError
from fastonnx.shape_inference._engine import calls
from support.inference import LOCAL, fault_codes, model_of, shapes_of, types_of


def chain(depth, body, last="b = Concat<axis = 0>(a, a)"):
    functions = [
        f"{LOCAL} F{level} (a) => (b) {{ {body.replace('NEXT', f'local.F{level + 1}')} }}" for level in range(depth)
    ]
    return f"g (float[n] x) => (y) {{ y = local.F0(x) }} {' '.join(functions)} {LOCAL} F{depth} (a) => (b) {{ {last} }}"


def test_attributes_defaults_and_overloads_are_resolved_for_each_call():
    text = f"""g (float[a, b] x) => (p, q, r) {{
        p = local.Outer<along = 1>(x)  q = local.Outer(x)  r = local.Join:thrice(x)
    }}
    {LOCAL} Outer <along: int = 0> (v) => (w) {{ w = local.Join<on: int = @along>(v) }}
    {LOCAL} Join <on> (v) => (w) {{ w = Concat<axis: int = @on>(v, v) }}
    <domain: "local", overload: "thrice", opset_import: ["": 21]> Join (v) => (w) {{ w = Concat<axis = 0>(v, v, v) }}"""
    assert types_of(text, "p q r") == ["float[a, 2*b]", "float[2*a, b]", "float[3*a, b]"]


def test_an_omitted_argument_is_omitted_inside_the_function():
    text = f"""g (float[1, 3, 1] x) => (p, q) <int64[1] first = {{0}}> {{ p = local.F(x)  q = local.F(x, first) }}
    {LOCAL} F (v, axes) => (w) {{ w = Squeeze(v, axes) }}"""
    assert types_of(text, "p q") == ["float[3]", "float[3, 1]"]


def test_each_call_has_its_own_data_dependent_sizes():
    text = f"""g (float[n] x, float[n] z) => (p, p2, q, q2) {{ p, p2 = local.F(x)  q, q2 = local.F(z) }}
    {LOCAL} F (v) => (w, twice) {{ w = NonZero(v)  twice = Concat<axis = 1>(w, w) }}"""
    shapes = shapes_of(text)
    p, p2, q, q2 = (shapes.shape(name)[1] for name in ("p", "p2", "q", "q2"))
    assert (p is q, p2, q2) == (False, 2 * p, 2 * q)
    assert 'function "local.F"' in shapes.why("q")[0].where


def test_a_function_uses_its_own_opset():
    text = """g (float[3] x) => (y) { y = local.Old(x) }
    <domain: "local", opset_import: ["": 11]> Old (v) => (w) { w = Unsqueeze<axes = [0]>(v) }"""
    assert types_of(text, "y") == ["float[1, 3]"]


def test_a_fault_in_a_function_names_the_call():
    text = f"""g (float[2] x, float[3] z) => (y) {{ [call] y = local.F(x, z) }}
    {LOCAL} F (a, b) => (c) {{ [sum] c = Add(a, b) }}"""
    [fault] = shape_inference.infer(model_of(text)).faults
    assert fault.where == 'node "sum" (Add) in function "local.F", called by node "call" (local.F)'
    assert fault.path == (0, "", 0)


def test_exponentially_many_equal_calls_are_inferred_exactly():
    assert types_of(chain(90, "t = NEXT(a)  b = NEXT(t)", last="b = Relu(a)"), "y") == ["float[n]"]


def test_exponentially_many_different_calls_lose_their_shapes_and_keep_their_types(monkeypatch):
    monkeypatch.setattr(calls, "MAX_NESTED_CALL_NODES", 5000)
    grow = "pads = Constant<value_ints = [0, 1]>()  b = Pad(a, pads)"
    assert types_of(chain(5, "t = NEXT(a)  b = NEXT(t)", last=grow), "y") == ["float[n + 32]"]
    assert shapes_of(chain(60, "t = NEXT(a)  b = NEXT(t)", last=grow))["y"].elem_type == 1


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (chain(2, "b = NEXT(a)", last="b = local.F1(a)"), "function-recursion"),
        (chain(150, "b = NEXT(a)"), "function-depth"),
    ],
    ids=["recursion", "depth"],
)
def test_recursion_and_deep_calls_are_refused(text, code):
    assert fault_codes(text) == [code]
    with pytest.raises(ValidationError, match=r"local\.F"):
        shape_inference.infer_shapes(model_of(text))


def test_an_operator_whose_schema_has_only_a_body_is_inferred_from_it():
    value = [defs.OpSchema.FormalParameter("x", "tensor(float)")]
    schema = defs.OpSchema("Doubled", "local", 1, inputs=value, outputs=value)
    schema.set_function_body(parser.parse_function(f"{LOCAL} Doubled (a) => (b) {{ b = Concat<axis = 0>(a, a) }}"))
    defs.register_schema(schema)
    try:
        assert types_of("g (float[n] x) => (y) { y = local.Doubled(x) }", "y") == ["float[2*n]"]
    finally:
        defs.deregister_schema("Doubled", 1, "local")
