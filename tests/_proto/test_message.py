"""What random operations cannot check against protobuf: our additions, its crashes, and memory."""

import copy
import gc
import io
import pickle
import sys
import threading
import tracemalloc
from collections.abc import MutableSequence

import numpy as np
import onnx
import pytest
from google.protobuf import proto as their_streams

from fastonnx import (
    AttributeProto,
    DecodeError,
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    TypeProto,
    UnknownField,
    ValueInfoProto,
)
from fastonnx._wire import COMPILED
from support.oracle import theirs
from support.wire import contents, delimited, group, integer


def chain(count):
    nodes = [
        {"input": [f"v{i}"], "output": [f"v{i + 1}"], "name": f"n{i}", "attribute": [{"name": "a", "ints": [i, 1]}]}
        for i in range(count)
    ]
    return ModelProto(graph={"node": nodes}).SerializeToString()


def test_reading_an_unset_child_sets_nothing_and_changing_it_sets_every_ancestor():
    info = ValueInfoProto(type={"sequence_type": {}})
    dims = info.type.tensor_type.shape.dim
    assert info.type.WhichOneof("value") == "sequence_type"
    dims.add(dim_value=3)
    assert info == ValueInfoProto(type={"tensor_type": {"shape": {"dim": [{"dim_value": 3}]}}})


def test_constructors_and_appends_copy_but_add_gives_a_live_child():
    node = NodeProto(name="original")
    graph = GraphProto(node=[node])
    graph.node.append(node)
    node.name = "changed"
    graph.node.add().name = "live"
    assert [n.name for n in graph.node] == ["original", "original", "live"]


def test_a_child_stays_usable_after_its_removal_or_its_parents_death():
    model = ModelProto.FromString(chain(3))
    removed, kept = model.graph.node.pop(0), model.graph.node[0].attribute[0]
    removed.name = "detached"
    assert [node.name for node in model.graph.node] == ["n1", "n2"]
    del model
    kept.ints.append(5)
    assert (removed.name, kept.ints) == ("detached", [1, 1, 5])


def test_a_message_can_be_copied_into_its_own_descendant_and_back():
    graph = GraphProto(name="outer", node=[{"attribute": [{"name": "body"}]}])
    before = copy.copy(graph)
    graph.node[0].attribute[0].g.CopyFrom(graph)
    assert graph.node[0].attribute[0].g == before
    graph.CopyFrom(graph.node[0].attribute[0].g)
    assert graph == before
    graph.MergeFrom(graph)
    graph.node.extend(graph.node)
    assert len(graph.node) == 4


def test_deleting_a_stepped_slice_of_an_empty_field_does_nothing():
    node = NodeProto()
    del node.input[::2]
    del node.attribute[::2]
    assert node == NodeProto()


@pytest.mark.parametrize(
    ("field", "value", "error"),
    [("i", True, TypeError), ("i", 1.0, TypeError), ("i", 2**63, ValueError), ("type", 99, ValueError)],
)
def test_integer_fields_refuse_other_values_by_name(field, value, error):
    with pytest.raises(error, match=f"onnx.AttributeProto.{field}"):
        setattr(AttributeProto(), field, value)


def test_numpy_values_are_stored_as_python_ones():
    tensor = TensorProto(dims=np.array([2, 3]), data_type=np.int8(1), float_data=np.array([0.1]), name=np.str_("t"))
    assert contents(tensor) == contents(onnx.TensorProto(dims=[2, 3], data_type=1, float_data=[0.1], name="t"))
    np.testing.assert_array_equal(np.asarray(tensor.float_data), np.array([0.1], np.float32), strict=True)


def test_a_failed_extend_adds_nothing():
    node = NodeProto(input=["a"])
    with pytest.raises(TypeError):
        node.input.extend(["b", 3])
    assert node.input == ["a"]


def test_messages_are_unhashable_and_repeated_fields_are_sequences():
    node = NodeProto(input=["a", "b", "a"])
    for value in (node, node.input, node.attribute):
        with pytest.raises(TypeError):
            hash(value)
    assert isinstance(node.input, MutableSequence)
    assert (node.input.index("b"), node.input.count("a"), list(reversed(node.input[:2]))) == (1, 2, ["b", "a"])


def test_the_other_librarys_message_is_refused_with_the_way_across():
    with pytest.raises(TypeError, match="from_onnx"):
        GraphProto().node.append(onnx.NodeProto())


def test_swap_exchanges_contents_and_children_follow():
    first, second = ModelProto.FromString(chain(1)), ModelProto()
    node = first.graph.node[0]
    first.graph.Swap(second.graph)
    node.name = "moved"
    assert (len(theirs(first).graph.node), theirs(second).graph.node[0].name) == (0, "moved")
    with pytest.raises(ValueError, match="holds"):
        second.graph.Swap(node.attribute[0].g)


def test_unknown_fields_can_be_read_and_discarded():
    unknown = integer(90, 5) + delimited(91, b"x") + group(92, integer(1, 2))
    graph = GraphProto.FromString(delimited(1, delimited(3, b"n"), unknown))
    assert graph.node[0].UnknownFields() == ((90, 0, 5), (91, 2, b"x"), (92, 3, (UnknownField(1, 0, 2),)))
    graph.DiscardUnknownFields()
    assert graph.SerializeToString() == delimited(1, delimited(3, b"n"))


def test_nested_classes_pickle():
    message = TypeProto.Tensor(elem_type=1)
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        assert pickle.loads(pickle.dumps(message, protocol)) == message


def test_repr_is_short_however_large_the_data():
    tensor = TensorProto(name="w", raw_data=bytes(10**6), float_data=[1.0] * 10**5)
    for value in (tensor, ModelProto(graph={"initializer": [tensor] * 100})):
        assert len(repr(value)) < 200
    assert repr(TensorProto(name="w")) == repr(onnx.TensorProto(name="w"))


class TestStreams:
    MESSAGES = (TensorProto(name="a"), TensorProto(), TensorProto(raw_data=bytes(100_000)))

    def test_they_have_protobufs_bytes_and_end_in_none(self):
        stream, expected = io.BytesIO(), io.BytesIO()
        for message in self.MESSAGES:
            message.write_delimited(stream)
            their_streams.serialize_length_prefixed(theirs(message), expected)
        assert stream.getvalue() == expected.getvalue()
        stream.seek(0)
        assert [TensorProto.read_delimited(stream) for _ in range(4)] == [*self.MESSAGES, None]

    @pytest.mark.parametrize("data", [b"\x80", b"\x05ab", b"\xff" * 8 + b"\x7f", b"\xff" * 11])
    def test_a_broken_one_is_refused(self, data):
        with pytest.raises(DecodeError, match="stream"):
            TensorProto.read_delimited(io.BytesIO(data))


def test_threads_that_read_one_model_see_the_same_children():
    encoded = chain(300)
    model, start, results = ModelProto.FromString(encoded), threading.Barrier(4), []

    def read():
        start.wait()
        results.append(([node.attribute[0] for node in model.graph.node], contents(model), model.SerializeToString()))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        threads = [threading.Thread(target=read) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert [result[1:] for result in results] == [(contents(onnx.ModelProto.FromString(encoded)), encoded)] * 4
    assert len({tuple(map(id, result[0])) for result in results}) == 1


@pytest.fixture
def traced_bytes():
    """Gives the bytes allocated now and at most, with the collector off."""
    gc.disable()
    tracemalloc.start()
    yield tracemalloc.get_traced_memory
    tracemalloc.stop()
    gc.enable()


def test_copies_share_their_weights(traced_bytes):
    size = 2**24
    encoded = delimited(7, delimited(5, delimited(9, bytes(size))))
    tracemalloc.reset_peak()
    model = ModelProto.FromString(encoded)
    model.graph.initializer[0].name = "renamed"
    duplicate = copy.deepcopy(model)
    duplicate.graph.initializer.extend(model.graph.initializer)
    assert duplicate.ByteSize() > 2 * size
    assert traced_bytes()[1] < 1.1 * size


def test_messages_are_freed_without_the_collector(traced_bytes):
    encoded = chain(100)

    def use():
        model = ModelProto.FromString(encoded)
        contents(model)
        model.graph.node[0].attribute[0].g.CopyFrom(model.graph)
        model.MergeFromString(model.SerializeToString())

    use()
    before = traced_bytes()[0]
    for _ in range(10):
        use()
    assert traced_bytes()[0] - before < 50_000


@pytest.mark.skipif(not COMPILED, reason="only C code can hide an object")
def test_walking_a_model_gives_the_collector_nothing_to_visit():
    model = ModelProto.FromString(chain(5000))
    gc.collect()
    before = len(gc.get_objects())
    contents(model)
    assert len(gc.get_objects()) - before < 100
