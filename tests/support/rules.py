"""One-node models for testing shape rules, and the comparison of an inferred type with a real value."""

import dataclasses

import numpy as np
import onnx

from fastonnx import shape_inference
from fastonnx._symbolic import substitute, symbol_name
from fastonnx.shape_inference import UNKNOWN, Formula, MapOf, OptionalOf, SequenceOf, Tensor
from support.oracle import ours, run


@dataclasses.dataclass(frozen=True)
class Call:
    """A node in the text syntax, as in `Call("Pad", "[2,3]; int64[4] = {0,1,0,1}")`.

    Each input is a type, float by default, or a constant, or `-` if it is omitted.
    """

    operator: str
    inputs: str
    outputs: int = 1
    opset: int = 22

    def __str__(self):
        return f"{self.operator}({self.inputs}) at opset {self.opset}"

    def model(self):
        inputs, constants, names = [], [], []
        for index, text in enumerate(filter(None, map(str.strip, self.inputs.split(";")))):
            declared, _, value = ("float" + text if text[0] == "[" else text).replace("[]", "").partition("=")
            names.append('""' if text == "-" else f"x{index}")
            if text != "-":
                (constants if value else inputs).append(f"{declared} x{index}" + (f" = {value}" if value else ""))
        outputs = ", ".join(f"y{index}" for index in range(self.outputs))
        domain = self.operator.partition("<")[0].rpartition(".")[0]
        imports = f', "{domain}": {3 if domain == "ai.onnx.ml" else 1}' if domain else ""
        return onnx.parser.parse_model(f"""
            <ir_version: 10, opset_import: ["": {self.opset}{imports}]>
            g ({", ".join(inputs)}) => ({outputs}) <{", ".join(constants)}> {{
                {outputs} = {self.operator}({", ".join(names)})
            }}""")

    def inferred(self):
        """The outputs' types as text, or the code of the fault."""
        shapes = shape_inference.infer(ours(self.model()))
        if shapes.faults:
            return shapes.faults[0].code
        return "; ".join(str(shapes[f"y{index}"]) for index in range(self.outputs))

    def run(self):
        """The outputs in ONNX Runtime, or None if it refuses the model."""
        model = self.model()
        feeds = {info.name: _filled(info.type.tensor_type) for info in model.graph.input}
        try:
            return run(model, feeds)
        except Exception:  # Its errors have no base class of their own.
            return None


def _filled(tensor):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    return np.full([dim.dim_value for dim in tensor.shape.dim], {"f": 1, "O": "a"}.get(dtype.kind, 0), dtype)


def declared_shapes(model):
    return [info.type.tensor_type.shape for info in model.graph.input if info.type.tensor_type.HasField("shape")]


def name_dims(model, keep=lambda: False):
    """Gives each input dimension its own name, except those to `keep`, and returns the size of each name."""
    sizes = {}
    for shape in declared_shapes(model):
        for dim in shape.dim:
            if dim.HasField("dim_value") and dim.dim_value and not keep():
                name = f"d{len(sizes)}"
                sizes[name], dim.dim_param = dim.dim_value, name
    return sizes


def disagreement(known, value, sizes):
    """Why the type does not hold for the value, or None. A new symbol is added to `sizes` where it first stands."""
    if isinstance(known, OptionalOf):
        if known.present not in (None, value is not None):
            return f"present is {known.present}"
        return None if value is None else disagreement(known.element, value, sizes)
    if isinstance(known, SequenceOf):
        if not isinstance(value, list) or _differs(known.length, len(value), sizes):
            return f"{known} of length {known.length} is {value!r:.60}"
        found = [disagreement(*pair, sizes) for pair in zip(known.members or (), value, strict=False)]
        # Some of onnx's cases declare one name for a size in which the members differ.
        found += [disagreement(known.element, member, dict(sizes)) for member in value]
        return next(filter(None, found), None)
    if isinstance(known, MapOf):
        return None if isinstance(value, dict) else f"{known} is {value!r:.60}"
    if not isinstance(known, Tensor):
        return None
    elem_type = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
    if known.elem_type not in (0, elem_type):
        return f"{known} holds {value.dtype}"
    if known.dims is not None and (
        len(known.dims) != value.ndim
        or any(_differs(*pair, sizes) for pair in zip(known.dims, value.shape, strict=True))
    ):
        return f"{known} is {list(value.shape)} at {sizes}"
    return None


def _differs(dim, size, sizes):
    if symbol_name(dim):
        sizes.setdefault(symbol_name(dim), size)
    number = dim if dim is UNKNOWN else substitute(dim, sizes)
    return not isinstance(number, Formula) and number != size


def problems(model, outputs, sizes=(), *, exact=False):
    """How inference on onnx's message conflicts with its real outputs. `exact` also requires every size."""
    shapes, bound = shape_inference.infer(ours(model), check_type=True), dict(sizes)
    found = [str(fault) for fault in shapes.faults]
    for info, value in zip(model.graph.output, outputs, strict=True):
        known = shapes[info.name]
        found.append(disagreement(known, value, bound))
        if exact and isinstance(value, np.ndarray) and not (known.elem_type and known.dims == value.shape):
            found.append(f"{known} is not exactly {value.dtype}{list(value.shape)}")
    return list(filter(None, found))


def problems_at_any_knowledge(call, outputs):
    """`problems` with the inputs' sizes as numbers, as names, and with each input's rank unknown in turn."""
    found = problems(call.model(), outputs, exact=True)
    named = call.model()
    found += problems(named, outputs, name_dims(named))
    for index in range(len(named.graph.input)):
        model = call.model()
        model.graph.input[index].type.tensor_type.ClearField("shape")
        found += problems(model, outputs)
    return [f"{call}: {problem}" for problem in found]
