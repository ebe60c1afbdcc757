import numpy as np
import pytest

from fastonnx import TensorProto, numpy_helper
from fastonnx._proto import find_messages
from fastonnx.compress import CompressError, compress
from support.compressing import TARGETS, compressed, function, model_of, normal

KEPT = normal(16, 16)
LITERAL = f"float[16, 16] {{{', '.join(map(str, KEPT.ravel()))}}}"
PRODUCT = f"k = Constant<value = {LITERAL}>() b = MatMul(a, k)"
FUNCTIONS = function("Inner (a) => (b)", PRODUCT) + function("Outer (a) => (b)", "b = local.Inner(a)")


def branching(body):
    return f"""[keep] y = If(c) <then_branch = t () => (float[2, 16] b) {{ {body} }},
                                 else_branch = e () => (float[2, 16] q) {{ q = Neg(a) }}>"""


def after_product(body, functions=""):
    text = f"g (float[2, 16] x, bool c) => (float[2, 16] y) {{ [first] a = MatMul(x, w) {body} }}{functions}"
    return model_of(text, w=normal(16, 16, seed=1))


def has_exact_weight(model):
    return any(np.array_equal(numpy_helper.to_array(tensor), KEPT) for tensor in find_messages(model, TensorProto))


CASES = {
    "a Constant": (f"[keep] k = Constant<value = {LITERAL}>() y = MatMul(a, k)", ""),
    "a subgraph": (branching(PRODUCT), ""),
    "a call": ("[keep] y = local.Outer(a)", FUNCTIONS),
    "a call in a subgraph": (branching("b = local.Outer(a)"), FUNCTIONS),
}


@pytest.mark.parametrize("to", TARGETS)
@pytest.mark.parametrize("case", CASES)
def test_an_excluded_node_keeps_all_the_weights_that_it_holds(tmp_path, case, to):
    result, report = compressed(after_product(*CASES[case]), tmp_path, to, exclude=["keep"])
    assert [tensor.name for tensor in report.tensors] == ["w"]
    assert has_exact_weight(result)
    assert "excluded on request" in [group.reason for group in report.kept]


@pytest.mark.parametrize("to", TARGETS)
def test_an_initializer_is_excluded_by_its_own_name(tmp_path, to):
    model = after_product("y = MatMul(a, kept)")
    model.graph.initializer.append(numpy_helper.from_array(KEPT, "kept"))
    result, report = compressed(model, tmp_path, to, exclude=["kep?"])
    assert [tensor.name for tensor in report.tensors] == ["w"]
    assert has_exact_weight(result)
    assert not any("matches" in warning for warning in report.warnings)


def test_excluding_every_weight_is_given_as_the_cause():
    with pytest.raises(CompressError, match="once the excluded nodes are kept"):
        compress(model_of(f"g (float[2, 16] a) => (float[2, 16] b) {{ {PRODUCT} }}"), exclude="k", dry_run=True)
