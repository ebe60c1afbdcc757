"""The tables of the ai.onnx.ml operators must line up."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from fastonnx._element_types import FLOAT, INT64, STRING, UINT8, type_name
from fastonnx._symbolic import Contradiction, Dim, Tensor, expect_shape, shape_of_rank
from fastonnx.shape_inference._rules import _registry

requirement = partial(_registry.requirement, domain="ai.onnx.ml")


def _length(name: str, column: Tensor | Sequence[object]) -> Dim:
    return shape_of_rank(column, 1, name)[0] if isinstance(column, Tensor) else len(column)


def _expect_one_length(**columns: Tensor | Sequence[object] | None) -> None:
    (first, wanted), *others = [(name, _length(name, each)) for name, each in columns.items() if each is not None]
    for name, length in others:
        if length != wanted:
            raise Contradiction("attribute-length", f"{name} has {length} values, but {first} has {wanted}")


def _expect_one_form(**pairs: tuple[object, Tensor | None]) -> None:
    for name, (as_list, as_tensor) in pairs.items():
        if as_list is not None and as_tensor is not None:
            raise Contradiction("attribute-value", f"it has both {name} and {name}_as_tensor, but may have only one")


@requirement("CategoryMapper")
def categories(x: Tensor, *, cats_int64s: Sequence[int], cats_strings: Sequence[str]) -> None:
    _expect_one_length(cats_int64s=cats_int64s, cats_strings=cats_strings)


@requirement("OneHotEncoder")
def one_kind_of_category(
    x: Tensor, *, cats_int64s: Sequence[int] | None = None, cats_strings: Sequence[str] | None = None
) -> None:
    if cats_int64s is not None and cats_strings is not None:
        raise Contradiction("attribute-value", "it has both cats_int64s and cats_strings, but may have only one")


@requirement("LabelEncoder", since=4)
def label_tensors(
    x: Tensor,
    *,
    default_tensor: Tensor | None = None,
    keys_tensor: Tensor | None = None,
    values_floats: Sequence[float] | None = None,
    values_int64s: Sequence[int] | None = None,
    values_tensor: Tensor | None = None,
) -> None:
    for name, column in (("keys_tensor", keys_tensor), ("values_tensor", values_tensor)):
        shape_of_rank(column or Tensor(), 1, name)
    expect_shape(default_tensor, (1,), "attribute-length", "default_tensor")
    listed = FLOAT if values_floats is not None else INT64 if values_int64s is not None else STRING
    wanted = listed.number if values_tensor is None else values_tensor.elem_type
    if default_tensor is not None and default_tensor.elem_type != wanted:
        cause = f"default_tensor is {default_tensor}, but the values are {type_name(wanted)}"
        raise Contradiction("type-mismatch", cause)


@requirement("TreeEnsemble")
def ensemble(
    x: Tensor,
    *,
    leaf_targetids: Sequence[int],
    leaf_weights: Tensor,
    nodes_falseleafs: Sequence[int],
    nodes_falsenodeids: Sequence[int],
    nodes_featureids: Sequence[int],
    nodes_modes: Tensor,
    nodes_splits: Tensor,
    nodes_trueleafs: Sequence[int],
    nodes_truenodeids: Sequence[int],
    membership_values: Tensor | None = None,
    nodes_hitrates: Tensor | None = None,
    nodes_missing_value_tracks_true: Sequence[int] | None = None,
) -> None:
    shape_of_rank(x, 2, "input {0}")
    shape_of_rank(membership_values or Tensor(), 1, "membership_values")
    _expect_one_length(leaf_weights=leaf_weights, leaf_targetids=leaf_targetids)
    _expect_one_length(
        nodes_splits=nodes_splits,
        nodes_modes=nodes_modes,
        nodes_featureids=nodes_featureids,
        nodes_trueleafs=nodes_trueleafs,
        nodes_truenodeids=nodes_truenodeids,
        nodes_falseleafs=nodes_falseleafs,
        nodes_falsenodeids=nodes_falsenodeids,
        nodes_hitrates=nodes_hitrates,
        nodes_missing_value_tracks_true=nodes_missing_value_tracks_true,
    )
    numbers = {"nodes_splits": nodes_splits, "leaf_weights": leaf_weights, "membership_values": membership_values}
    for name, column in numbers.items():
        if column is not None and x.elem_type not in (0, column.elem_type):
            raise Contradiction("type-mismatch", f"{name} is {column}, but input {{0}} is {x}")
    if nodes_modes.elem_type != UINT8.number:
        raise Contradiction("type-mismatch", f"nodes_modes is {nodes_modes}, but must be uint8")


@requirement("TreeEnsembleClassifier", "TreeEnsembleRegressor", since=3)
def older_ensemble(
    x: Tensor,
    *,
    base_values: Sequence[float] | None = None,
    base_values_as_tensor: Tensor | None = None,
    class_weights: Sequence[float] | None = None,
    class_weights_as_tensor: Tensor | None = None,
    nodes_hitrates: Sequence[float] | None = None,
    nodes_hitrates_as_tensor: Tensor | None = None,
    nodes_values: Sequence[float] | None = None,
    nodes_values_as_tensor: Tensor | None = None,
    target_weights: Sequence[float] | None = None,
    target_weights_as_tensor: Tensor | None = None,
) -> None:
    shape_of_rank(x, 2, "input {0}")
    _expect_one_form(
        base_values=(base_values, base_values_as_tensor),
        class_weights=(class_weights, class_weights_as_tensor),
        nodes_hitrates=(nodes_hitrates, nodes_hitrates_as_tensor),
        nodes_values=(nodes_values, nodes_values_as_tensor),
        target_weights=(target_weights, target_weights_as_tensor),
    )


@requirement("TreeEnsembleClassifier", since=3)
def class_labels(x: Tensor, *, classlabels_int64s: Sequence[int] = (), classlabels_strings: Sequence[str] = ()) -> None:
    if bool(classlabels_int64s) == bool(classlabels_strings):
        raise Contradiction("attribute-value", "it needs exactly one of classlabels_int64s and classlabels_strings")
