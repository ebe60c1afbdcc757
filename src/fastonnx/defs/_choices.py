"""The words that string attributes allow. Schemas do not list them, and the shape rules check those that they read."""

from collections.abc import Mapping

from fastonnx._graph import canonical_domain, quote, quote_all
from fastonnx._proto import AttributeProto, NodeProto

_ROUNDINGS = {1: "up down nearest"}
_ORDERS = {1: "DCR CRD"}
_APPROXIMATIONS = {1: "none tanh"}
_REDUCTIONS = {1: "none add mul", 18: "none add mul max min", 29: "none add mul max min mean"}
_COORDINATES = "half_pixel pytorch_half_pixel align_corners asymmetric tf_crop_and_resize"
_TRANSFORM = {"post_transform": {1: "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT"}}
_KERNEL = {"kernel_type": {1: "LINEAR POLY RBF SIGMOID"}}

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
_ML_CHOICES: dict[str, Mapping[str, Mapping[int, str]]] = {
    "CastMap": {"map_form": {1: "DENSE SPARSE"}},
    "LinearClassifier": _TRANSFORM,
    "LinearRegressor": _TRANSFORM,
    "SVMClassifier": _TRANSFORM | _KERNEL,
    "SVMRegressor": _TRANSFORM | _KERNEL,
    "TreeEnsembleClassifier": _TRANSFORM,
    "TreeEnsembleRegressor": _TRANSFORM | {"aggregate_function": {1: "AVERAGE SUM MIN MAX"}},
}
_DOMAINS = {"": _CHOICES, "ai.onnx.ml": _ML_CHOICES}

# Words that ONNX Runtime understands in every opset. Converted models have them, and run as their authors meant.
_TOLERATED = {
    "Resize": {"mode": "cubic", "coordinate_transformation_mode": "tf_half_pixel_for_nn half_pixel_symmetric"},
    "RoiAlign": {"mode": "AVG MAX"},
    "ScatterElements": {"reduction": "max min"},
    "ScatterND": {"reduction": "max min"},
    "Upsample": {"mode": "cubic"},
}


def choices_of(domain: str, op_type: str) -> Mapping[str, Mapping[int, str]]:
    return _DOMAINS.get(domain, {}).get(op_type, {})


def unknown_word(node: NodeProto, opset: int, *, tolerant: bool = False) -> str | None:
    """What is wrong with the first word that the node's operator does not know in this opset of its domain."""
    choices = choices_of(canonical_domain(node.domain), node.op_type)
    for attribute in node.attribute if choices else ():
        versions = [words for since, words in choices.get(attribute.name, {}).items() if since <= opset]
        if not versions or attribute.ref_attr_name or attribute.type not in (0, AttributeProto.STRING):
            continue
        allowed = versions[-1].split()
        others = _TOLERATED.get(node.op_type, {}).get(attribute.name, "").split() if tolerant else []
        if attribute.s.decode(errors="replace") not in allowed + others:
            return (
                f"the attribute {quote(attribute.name)} is {quote(attribute.s)}, "
                f"but in opset {opset} it must be one of {quote_all(allowed)}"
            )
    return None
