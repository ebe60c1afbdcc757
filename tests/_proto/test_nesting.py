import io

import pytest

import fastonnx
from fastonnx import DecodeError, EncodeError, GraphProto, ModelProto


def innermost(graph, subgraphs):
    for _ in range(subgraphs):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch", type=5).g
    graph.name = "innermost"
    return graph


def loads(model):
    try:
        ModelProto.FromString(model.SerializeToString())
    except DecodeError:
        return False
    return True


def saves(model):
    try:
        fastonnx.save(model, io.BytesIO())
    except EncodeError:
        return False
    return True


@pytest.mark.parametrize("outer", [0, 1, 30])
@pytest.mark.parametrize("history", ["built", "parsed", "parsed and changed"])
def test_exactly_what_loads_is_saved(outer, history):
    verdicts = set()
    for inner in range(max(31 - outer, 0), 34 if outer < 2 else 5):
        for has_node in (False, True):
            part = GraphProto()
            bottom = innermost(part, inner)
            if has_node:
                bottom.node.add()
            if history != "built":
                part = GraphProto.FromString(part.SerializeToString())
            if history == "parsed and changed":
                part.doc_string = "changed"
            model = ModelProto()
            innermost(model.graph, outer).CopyFrom(part)
            assert saves(model) == loads(model)
            verdicts.add(loads(model))
    assert verdicts == {False, True}


@pytest.mark.parametrize("name", ["m.onnx", "m.json", "m.textproto", "m.onnxtxt"])
def test_a_model_that_is_too_deep_replaces_nothing(tmp_path, name):
    (path := tmp_path / name).write_bytes(b"old")
    model = ModelProto()
    innermost(model.graph, 33).node.add()
    with pytest.raises(EncodeError, match="too deep"):
        fastonnx.save(model, path, save_as_external_data=True)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
