"""onnx's node test cases, converted as far down as they go and back up."""

import onnx

from fastonnx import defs
from fastonnx._graph import opset_version
from fastonnx.version_converter import ConvertError, convert_version
from support.converting import NEWEST_IN_RUNTIME, assert_same_outputs, assert_valid
from support.oracle import node_cases, ours, run

RANDOM = ("bernoulli", "training_dropout", "random")


def with_constant_parameters(case):
    """Every input but the first becomes an initializer, so that it can become an attribute."""
    model, feeds = ours(case.model), case.feeds
    for info in list(model.graph.input)[1:]:
        if info.type.HasField("tensor_type"):
            model.graph.initializer.append(ours(onnx.numpy_helper.from_array(feeds.pop(info.name), info.name)))
            model.graph.input.remove(info)
    model.ir_version = max(model.ir_version, 4)
    return model, feeds


def lowest_conversion(model, source):
    for target in (7, 9, 10, 11, 12, 13, 16, 17, 18, 19, 21, 23, 24, 27):
        try:
            return convert_version(model, target) if target < source else model
        except ConvertError:
            continue
    return model


def outputs_if_it_runs(model, feeds):
    try:
        return run(model, feeds)
    except Exception as error:
        if "NOT_IMPLEMENTED" in str(error):  # Many old versions have kernels for few element types.
            return None
        raise


def test_node_cases_keep_their_results_on_the_way_down_and_up():
    compared, failures = 0, {}
    for case in node_cases():
        source = opset_version(ours(case.model))
        if not source or source < 7 or "_expanded" in case.name or any(word in case.name for word in RANDOM):
            continue
        model, feeds = with_constant_parameters(case)
        try:
            assert_valid(model)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
            continue
        try:
            lowest = lowest_conversion(model, source)
            assert_valid(lowest)
            assert_valid(convert_version(lowest, defs.onnx_opset_version()))
            # The runtime has no kernel for the newer Attention, and its expansion rounds and masks differently.
            if (lowest is model and source > NEWEST_IN_RUNTIME) or "attention" in case.name:
                continue
            newest = convert_version(lowest, NEWEST_IN_RUNTIME)
            try:
                expected = run(model if source <= NEWEST_IN_RUNTIME else newest, feeds)
            except Exception:  # The runtime lacks the operator or a type.
                continue
            for converted in (lowest, newest):
                if (found := outputs_if_it_runs(converted, feeds)) is not None:
                    assert_same_outputs(found, expected)
                    compared += 1
        except Exception as error:
            failures[case.name] = f"{type(error).__name__}: {error}"[:300]
    assert not failures, "\n".join(f"{name}: {error}" for name, error in failures.items())
    assert compared > 1400
