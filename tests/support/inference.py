"""Small models in the text syntax, and what inference says of them."""

from fastonnx import parser, shape_inference

LOCAL = '<domain: "local", opset_import: ["": 21, "local": 1]>'


def model_of(text, *, opset=21, ir_version=10):
    return parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["": {opset}, "local": 1]> {text}')


def shapes_of(text, **options):
    """The result for a model in which no fault may be found."""
    shapes = shape_inference.infer(model_of(text, **options), check_type=True)
    assert [str(fault) for fault in shapes.faults] == []
    return shapes


def types_of(text, names, **options):
    """The types of the values with these space-separated names, as text."""
    shapes = shapes_of(text, **options)
    return [str(shapes[name]) for name in names.split()]


def fault_codes(text, **options):
    return [fault.code for fault in shape_inference.infer(model_of(text, **options), check_type=True).faults]


def written(graph):
    """The dimensions that a graph declares for each tensor that is not an input."""
    return {
        value.name: [dim.dim_value if dim.HasField("dim_value") else dim.dim_param for dim in tensor.shape.dim]
        for value in (*graph.value_info, *graph.output)
        if (tensor := value.type.tensor_type).HasField("shape")
    }
