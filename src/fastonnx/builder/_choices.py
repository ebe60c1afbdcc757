"""The words that string attributes allow. Schemas do not list them, and inference checks those that affect shapes."""

from collections.abc import Mapping

from fastonnx._errors import ValidationError
from fastonnx._graph import describe_node, quote, quote_all
from fastonnx._proto import NodeProto

_ROUNDINGS = {1: "up down nearest"}
_ORDERS = {1: "DCR CRD"}
_APPROXIMATIONS = {1: "none tanh"}
_REDUCTIONS = {1: "none add mul", 18: "none add mul max min", 29: "none add mul max min mean"}
_COORDINATES = "half_pixel pytorch_half_pixel align_corners asymmetric tf_crop_and_resize"

# By operator and attribute, the words from each opset on.
_CHOICES: dict[str, Mapping[str, Mapping[int, str]]] = {
    "BitShift": {"direction": {1: "LEFT RIGHT"}},
    "Cast": {"round_mode": _ROUNDINGS},
    "CastLike": {"round_mode": _ROUNDINGS},
    "CausalConvWithState": {"activation": {1: "none silu swish"}},
    "DepthToSpace": {"mode": _ORDERS},
    "GeGLU": {"approximate": _APPROXIMATIONS},
    "Gelu": {"approximate": _APPROXIMATIONS},
    "GridSample": {
        "mode": {1: "bilinear nearest bicubic", 20: "linear nearest cubic"},
        "padding_mode": {1: "zeros border reflection"},
    },
    "Resize": {
        "mode": {1: "nearest linear", 11: "nearest linear cubic"},
        "nearest_mode": {1: "round_prefer_floor round_prefer_ceil floor ceil"},
        "coordinate_transformation_mode": {
            1: f"{_COORDINATES} tf_half_pixel_for_nn",
            13: _COORDINATES,
            19: f"{_COORDINATES} half_pixel_symmetric",
        },
    },
    "RoiAlign": {"mode": {1: "avg max"}, "coordinate_transformation_mode": {1: "half_pixel output_half_pixel"}},
    "ScatterElements": {"reduction": _REDUCTIONS},
    "ScatterND": {"reduction": _REDUCTIONS},
    "SpaceToDepth": {"mode": _ORDERS},
    "StringNormalizer": {"case_change_action": {1: "LOWER UPPER NONE"}},
    "TensorScatter": {"mode": {1: "linear circular"}},
    "TfIdfVectorizer": {"mode": {1: "TF IDF TFIDF"}},
    "Upsample": {"mode": {7: "nearest linear"}},
}


def check_choices(node: NodeProto, opset: int) -> None:
    """Raises ValidationError if a node of the default domain has a word that its operator does not know."""
    choices = _CHOICES.get(node.op_type, {})
    for attribute in node.attribute if choices else ():
        versions = [words for since, words in choices.get(attribute.name, {}).items() if since <= opset]
        if versions and attribute.s.decode(errors="replace") not in (allowed := versions[-1].split()):
            raise ValidationError(
                f"{describe_node(node)}: the attribute {quote(attribute.name)} is {quote(attribute.s)}, "
                f"but in opset {opset} it must be one of {quote_all(allowed)}"
            )
