"""The algebra of types on TypeProtos."""

import copy

import pytest

from fastonnx import TensorProto, TypeProto, helper, parser
from fastonnx import shape_inference as si

FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64


def tensor(dims, elem_type=FLOAT):
    return helper.make_tensor_type_proto(elem_type, dims)


def sparse(dims, elem_type=FLOAT):
    return helper.make_sparse_tensor_type_proto(elem_type, dims)


def sequence(dims, elem_type=FLOAT):
    return helper.make_sequence_type_proto(tensor(dims, elem_type))


def optional_sequence(dims, elem_type=FLOAT):
    return helper.make_optional_type_proto(sequence(dims, elem_type))


def mapping(dims, elem_type=FLOAT):
    return helper.make_map_type_proto(INT64, tensor(dims, elem_type))


every_kind = pytest.mark.parametrize("kind", [tensor, sparse, sequence, optional_sequence, mapping])


def changed(function, source, target):
    before = copy.copy(source)
    assert function(source, target) is None
    assert source == before
    return target


@every_kind
def test_merging_keeps_the_more_precise_of_each_part(kind):
    source, target = kind([3, "a", "b+1", None, "c"]), kind(["n", "m", None, 5, 7])
    assert changed(si.merge_shapes_and_types, source, target) == kind([3, "m", "b+1", 5, 7])
    assert changed(si.merge_shapes_and_types, kind([2]), kind(None, 0)) == kind([2])
    assert changed(si.merge_shapes_and_types, kind(None), kind([])) == kind([])
    assert changed(si.merge_shapes_and_types, kind(["batch size"]), TypeProto()) == kind(["batch size"])


@every_kind
def test_checking_changes_nothing(kind):
    assert changed(si.check_shapes_and_types, kind([3, "a"]), kind(["n", None])) == kind(["n", None])


@every_kind
@pytest.mark.parametrize("function", [si.check_shapes_and_types, si.merge_shapes_and_types])
def test_a_contradiction_raises_and_leaves_the_target(kind, function):
    for source in (kind([1, 3]), kind([1]), kind([1, 2], INT64), helper.make_sequence_type_proto(kind([1, 2]))):
        target = kind([None, 2])
        with pytest.raises(si.InferenceError):
            function(source, target)
        assert target == kind([None, 2])


@every_kind
def test_a_union_keeps_what_holds_for_both(kind):
    assert changed(si.union_type_info, kind([1, 2, "a", "b"]), kind([1, 3, "a", "c"])) == kind([1, None, "a", None])
    assert changed(si.union_type_info, kind([1]), kind([1, 1])) == kind(None)
    assert changed(si.union_type_info, kind(None), kind([1])) == kind(None)
    with pytest.raises(si.InferenceError, match="element type"):
        si.union_type_info(kind([1], INT64), kind([1]))


def test_denotations_survive_a_merge():
    target = helper.make_tensor_type_proto(FLOAT, ["n"], shape_denotation=["DATA_BATCH"])
    si.merge_shapes_and_types(tensor([2]), target)
    [dim] = target.tensor_type.shape.dim
    assert (dim.dim_value, dim.denotation) == (2, "DATA_BATCH")


@every_kind
def test_propagating_copies_one_part(kind):
    assert changed(si.propagate_shape, kind([2, "n"]), kind([7], INT64)) == kind([2, "n"], INT64)
    assert changed(si.propagate_shape, kind([]), kind(None)) == kind([])
    assert changed(si.propagate_elem_type, kind([2], INT64), kind([7], 0)) == kind([7], INT64)
    assert changed(si.propagate_elem_type, kind([2]), TypeProto()) == kind(None)


@pytest.mark.parametrize("function", [si.propagate_shape, si.propagate_elem_type, si.union_type_info])
def test_kinds_must_match(function):
    for source, target in ((tensor([1]), sparse([1])), (sequence([1]), helper.make_sequence_type_proto(mapping([1])))):
        with pytest.raises(si.InferenceError):
            function(source, target)


@every_kind
def test_new_names_avoid_those_of_the_graph_its_subgraphs_and_the_type(kind):
    graph = parser.parse_graph("""g (float[unk__0] x, bool c) => (float["2*unk__1"] y) {
        y = If(c) <then_branch = t () => (seq(float[unk__3]) a) {}, else_branch = e () => (b) {}> }""")
    named = kind([None, 3, "unk__4", None])
    si.materialize_symbolic_shape(named, si.SymbolTable(graph))
    assert named == kind(["unk__2", 3, "unk__4", "unk__5"])


def test_a_table_never_repeats_a_name():
    table = si.SymbolTable()
    assert [table.create_new(), table.create_new()] == ["unk__0", "unk__1"]


@every_kind
def test_removing_dimensions_makes_a_copy(kind):
    whole = kind([1, "n", 3])
    assert si.remove_dimensions(whole, 2) == kind([3])
    assert si.remove_dimensions(whole, 3) == kind([])
    assert si.remove_dimension(whole, 1) == si.remove_dimension(whole, -2) == kind([1, 3])
    assert si.remove_dimension(kind(None), 0) == kind(None)
    assert whole == kind([1, "n", 3])
    for function in (si.remove_dimension, si.remove_dimensions):
        with pytest.raises(si.InferenceError):
            function(whole, 4)


@every_kind
def test_accessors_reach_the_tensor_inside(kind):
    proto = kind(None)
    assert not si.has_shape(proto)
    shape = si.mutable_shape(proto)
    assert si.has_shape(proto)
    shape.dim.add(dim_value=4)
    si.set_elem_type(proto, INT64)
    assert proto == kind([4], INT64)
    assert si.get_elem_type(proto) == INT64


def test_opaque_types_combine_by_name_and_hold_no_tensor():
    first, second = (TypeProto(opaque_type={"domain": "d", "name": name}) for name in "ab")
    assert changed(si.merge_shapes_and_types, first, TypeProto()) == first
    assert (si.has_shape(first), si.get_elem_type(first)) == (False, 0)
    with pytest.raises(si.InferenceError):
        si.check_shapes_and_types(first, second)
    with pytest.raises(si.InferenceError, match="no tensor"):
        si.mutable_shape(first)


def test_a_type_nested_past_the_limit_is_refused():
    deep = level = TypeProto()
    for _ in range(600):
        level = level.sequence_type.elem_type
    level.tensor_type.elem_type = FLOAT
    for function in (si.merge_shapes_and_types, si.propagate_shape):
        with pytest.raises(si.InferenceError, match="nested"):
            function(deep, tensor([1]))
