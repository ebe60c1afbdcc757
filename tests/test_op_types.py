import re
import runpy
from pathlib import Path

import onnx
from onnxruntime.capi._pybind_state import get_all_operator_schema
from onnxruntime.quantization.registry import QDQRegistry, QLinearOpsRegistry

from fastonnx import op_types

PREDICATES = {name: getattr(op_types, name) for name in op_types.__all__ if name != "categories"}
STANDARD = {schema.name for schema in onnx.defs.get_all_schemas()}
REAL = STANDARD | {schema.name for schema in get_all_operator_schema()}

# What ModelOpt's predicates of the same names accept. Code that switches must get at least these.
MODELOPT = {
    "unary": "Abs Atan Cast Ceil Cos CumSum Elu Erf Exp Floor Gelu InstanceNormalization IsInf IsNaN LeakyRelu Log "
    "Neg Not Round Sigmoid Sign Sin Softmax Softplus Sqrt Tanh",
    "binary": "Add BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min "
    "Mul Pow Sub",
    "fusible_reduction": "ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum TopK",
    "fusible_scaling": "Gemm MatMul Mul SimplifiedLayerNormalization SkipSimplifiedLayerNormalization",
    "copy": "Concat Expand Flatten Gather GatherElements GatherND OneHot Reshape ReverseSequence ScatterElements "
    "ScatterND Slice Split Squeeze Tile Transpose",
    "linear": "Conv ConvTranspose Gemm MatMul",
    "pooling_or_window": "AveragePool BlackmanWindow GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample "
    "HammingWindow HannWindow LpPool MaxPool",
    "normalization": "BatchNormalization GroupNormalization InstanceNormalization LRN LayerNormalization "
    "LpNormalization",
    "conversion": "Cast DequantizeLinear QuantizeLinear",
    "irregular_mem_access": "Gather GatherElements GatherND MaxRoiPool NonMaxSuppression RoiAlign ScatterElements "
    "ScatterND",
    "generator": "Bernoulli Constant ConstantOfShape EyeLike Multinomial OneHot RandomNormal RandomUniform",
    "modifier": "Col2Im Dropout Expand Identity MaxUnpool Pad Tile Trilu",
    "sequence": "SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength",
    "selection": "Compress Where",
    "control_flow": "If Loop",
    "multiclass": "Einsum",
    "recurrent": "GRU LSTM RNN",
    "shape": "Shape Size",
    "default_quantizable_by_ort": "Add ArgMax AveragePool Clip Concat Conv ConvTranspose EmbedLayerNormalization "
    "Gather Gemm GlobalAveragePool InstanceNormalization LeakyRelu MatMul MaxPool Mul Pad Relu Reshape Resize Sigmoid "
    "Softmax Split Squeeze Transpose Unsqueeze Where",
}


def category_of(predicate_name):
    return predicate_name.removeprefix("is_").replace("_op", "")


def accepted(predicate):
    return set(filter(predicate, REAL))


def test_there_are_21_predicates_and_each_matches_the_reverse_lookup():
    assert len(PREDICATES) == 21
    for name, predicate in PREDICATES.items():
        category = category_of(name)
        assert predicate.__name__ == name
        assert accepted(predicate) == {op for op in REAL if category in op_types.categories(op)} != set()


def test_every_standard_operator_is_classified_or_listed_as_having_no_category():
    assert {op for op in STANDARD if not op_types.categories(op)} == set(op_types._WITHOUT_CATEGORY.split())


def test_every_name_in_the_table_is_a_real_operator():
    assert set().union(*op_types._MEMBERS.values()) <= REAL


def test_the_runtime_row_is_the_installed_runtimes_registry():
    assert accepted(op_types.is_default_quantizable_op_by_ort) == {*QLinearOpsRegistry, *QDQRegistry}


def test_each_category_holds_modelopts_operators():
    for category, names in MODELOPT.items():
        assert set(names.split()) <= op_types._MEMBERS[category], category


def test_the_manuals_page_is_current():
    tool = runpy.run_path(str(Path(__file__).parents[1] / "tools" / "generate_op_types_page.py"))
    page = tool["PAGE"].read_text(encoding="utf-8")
    assert tool["render"](page) == page, "run tools/generate_op_types_page.py"
    assert all(f"| `{name}` |" in page for name in PREDICATES)
    assert all(re.search(rf"\b{op}\b", page) for op in STANDARD)


def test_derived_categories_follow_their_rules():
    pointwise = accepted(op_types.is_unary_op) | accepted(op_types.is_binary_op)
    assert accepted(op_types.is_pointwise_or_elementwise_op) == pointwise
    assert accepted(op_types.is_non_reshape_copy_op) == accepted(op_types.is_copy_op) - {"Reshape"}


def test_an_unknown_name_is_in_no_category():
    for name in ("", "relu", "Const", "MaxPoolGridSample"):
        assert op_types.categories(name) == set()
        assert not any(predicate(op_type=name) for predicate in PREDICATES.values())
