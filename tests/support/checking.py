"""Small valid models to break, seeded ways to break them, and each library's verdict."""

import onnx

from fastonnx import AttributeProto, TensorProto, checker, helper, parser

HEADER = '<ir_version: 10, opset_import: ["": 21, "local": 1]>'

# Subgraphs that capture, a function with a reference and a default, a call of it from a branch, and weights.
NESTED = """
main (bool flag, float[2] x) => (float[2] y) <float[2] weight = {1, 2}> {
    [scale] scaled = Mul(x, weight)
    [choose] chosen = If(flag) <
        then_branch = yes () => (float[2] bent) { [call] bent = local.Bend<slope = 0.5>(scaled) },
        else_branch = no () => (float[2] sum) <float[2] bias = {3, 4}> { [shift] sum = Add(scaled, bias) }
    >
    [last] y = Softmax<axis = 0>(chosen)
}
<domain: "local", opset_import: ["": 21]>
Bend <slope, limit: float = 6.0> (value) => (result) {
    [leak] leaked = LeakyRelu<alpha: float = @slope>(value)
    [bound] most = Constant<value_float: float = @limit>()
    [cap] result = Min(leaked, most)
}
"""


def model_from(text=NESTED):
    return parser.parse_model(HEADER + text)


def sparse_tensor(indices=(1, 4), index_shape=None, dims=(2, 3), count=2, name="sparse"):
    values = helper.make_tensor(name, TensorProto.FLOAT, [count], [1.0] * count)
    positions = helper.make_tensor("", TensorProto.INT64, index_shape or [len(indices)], indices)
    return helper.make_sparse_tensor(values, positions, dims)


def errors_of(model, **options):
    return [problem for problem in checker.diagnose(model, **options) if problem.severity == "error"]


def onnx_error(model, **options):
    """What onnx raises for a message or a path, or None."""
    try:
        onnx.checker.check_model(model.SerializeToString() if hasattr(model, "graph") else model, **options)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError) as error:
        return error
    return None


_NUMBERS = (-1, 0, 1, 2, 3, 5, 7, 8, 11, 13, 17, 22, 27, 99, 2**31 - 1)
_WORDS = ("", "axis", "value", "Relu", "Add", "If", "Upsample", "local", "ai.onnx.ml", "__hint", "\x1b[2J", "location")


def mutate(model, random):
    """Make one random change to one field of one message anywhere in the model, and say which."""
    messages = list(_descendants(model))
    kind = random.choice(sorted({type(message).__name__ for message in messages} | {"NodeProto"}))
    # By class first, or nearly every change would be to a dimension.
    message = random.choice([other for other in messages if type(other).__name__ == kind] or [model])
    present = [field for field, _ in message.ListFields()]
    field = random.choice(present if present and random.random() < 0.75 else message.DESCRIPTOR.fields)
    name, value = field.name, getattr(message, field.name)
    if hasattr(value, "extend"):
        action = _mutate_list(value, field, messages, random)
    elif random.random() < 0.3:
        message.ClearField(name)
        action = "cleared"
    elif field.message_type:
        value.CopyFrom(_like(field, messages, random) or type(value)())
        action = "replaced"
    else:
        setattr(message, name, _scalar(field, messages, random))
        action = f"set to {getattr(message, name)!r}"
    return f"{kind}.{name} {action}"


def _mutate_list(items, field, messages, random):
    action = random.choice(["dropped", "doubled", "reversed", "changed", "extended"]) if items else "extended"
    position = random.randrange(len(items) or 1)
    if action == "doubled":
        items.append(items[position])
    elif action == "reversed":
        items.reverse()
    if action in ("dropped", "changed"):
        del items[position]
    if action in ("changed", "extended"):
        if not field.message_type:
            items.insert(position, _scalar(field, messages, random))
        elif (other := _like(field, messages, random)) is not None:
            items.insert(position, other)
        else:
            items.add()
    return action


def _like(field, messages, random):
    others = [other for other in messages if other.DESCRIPTOR is field.message_type]
    return random.choice(others) if others else None


def _scalar(field, messages, random):
    if field.enum_type:
        return random.choice(field.enum_type.values).number
    if field.type == field.TYPE_BYTES:
        return bytes(random.choice([0, 1, 4, 8]))
    if field.type == field.TYPE_STRING:
        names = [name for other in messages for name in getattr(other, "output", ()) if isinstance(name, str)]
        names += [other.name for other in messages if isinstance(other, AttributeProto | TensorProto)]
        return random.choice(names if names and random.random() < 0.5 else _WORDS)
    number = random.choice(_NUMBERS)
    return abs(number) if field.type == field.TYPE_UINT64 else number


def _descendants(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for child in value if hasattr(value, "extend") else [value]:
                yield from _descendants(child)
