"""The ai.onnx.ml domain: preprocessing, linear models, support vector machines and trees."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from fastonnx._element_types import FLOAT, INT64, STRING
from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Dim,
    MapOf,
    SequenceOf,
    Shape,
    Tensor,
    at_least,
    differ,
    expect_at_least,
    expect_choice,
    expect_min_rank,
    same_dim,
    shape_of_rank,
)
from fastonnx.shape_inference._rules import _registry

rule = partial(_registry.rule, domain="ai.onnx.ml")


def _table(x: Tensor) -> Shape:
    """The samples and the features of an input. A vector is one sample."""
    return (1, *x.dims) if x.dims and x.rank == 1 else shape_of_rank(x, 2, "input {0}")


def _samples(x: Tensor, model_features: Dim = UNKNOWN) -> Dim:
    """The number of samples, for a model that was fitted to this many features."""
    samples, features = _table(x)
    if differ(features, model_features):
        raise Contradiction("feature-count", f"input {{0}} has {features} features, but the model {model_features}")
    return samples


def _label_type(strings: Sequence[str]) -> int:
    return STRING.number if strings else INT64.number


def _classified(samples: Dim, scores: Dim, strings: Sequence[str]) -> tuple[Tensor, Tensor]:
    return Tensor(_label_type(strings), (samples,)), Tensor(FLOAT.number, (samples, scores))


@rule("ArrayFeatureExtractor", elem_from=0)
def array_feature_extractor(x: Tensor, indices: Tensor) -> Tensor:
    expect_min_rank(x, 1, "input {0}")
    if indices.ints and at_least(max(indices.ints), x.shape[-1]):
        raise Contradiction(
            "index-range", f"indices {{1}} hold {max(indices.ints)}, but {{0}} has {x.shape[-1]} features"
        )
    return x.with_shape(*(x.shape[:-1] or (1,)), indices.size)


@rule("Binarizer", "Imputer")
def same_shape(x: Tensor) -> Tensor:
    return x.without_value()


@rule("Normalizer")
def normalizer(x: Tensor, *, norm: str = "MAX") -> Tensor:
    expect_choice("norm", norm, ("MAX", "L1", "L2"))
    return x.with_elem_type(FLOAT.number)


@rule("Scaler")
def scaler(x: Tensor, *, scale: Sequence[float] = ()) -> Tensor:
    if len(scale) > 1 and x.dims and x.rank <= 2:
        _samples(x, len(scale))
    return x.with_elem_type(FLOAT.number)


@rule("CastMap")
def cast_map(x: MapOf, *, cast_to: str = "TO_FLOAT", map_form: str = "DENSE", max_map: int = 1) -> Tensor:
    types = {"TO_FLOAT": FLOAT.number, "TO_STRING": STRING.number, "TO_INT64": INT64.number}
    expect_choice("cast_to", cast_to, types)
    return Tensor(types[cast_to], (1, max_map if map_form == "SPARSE" else UNKNOWN))


@rule("CategoryMapper")
@rule("LabelEncoder", until=1)
def swap_strings_and_numbers(x: Tensor) -> Tensor:
    return x.with_elem_type({STRING.number: INT64.number, INT64.number: STRING.number}.get(x.elem_type, 0))


@rule("LabelEncoder", since=2)
def label_encoder(
    x: Tensor,
    *,
    keys_floats: Sequence[float] | None = None,
    keys_int64s: Sequence[int] | None = None,
    keys_strings: Sequence[str] | None = None,
    keys_tensor: Tensor | None = None,
    values_floats: Sequence[float] | None = None,
    values_int64s: Sequence[int] | None = None,
    values_strings: Sequence[str] | None = None,
    values_tensor: Tensor | None = None,
) -> Tensor:
    keys = _column("keys", keys_tensor, keys_floats, keys_int64s, keys_strings)
    values = _column("values", values_tensor, values_floats, values_int64s, values_strings)
    if x.elem_type not in (0, keys.elem_type):
        raise Contradiction("type-mismatch", f"input {{0}} is {x}, but the keys are {keys}")
    if differ(keys.size, values.size):
        raise Contradiction("attribute-length", f"there are {keys.size} keys, but {values.size} values")
    return x.with_elem_type(values.elem_type)


def _column(name: str, tensor: Tensor | None, *lists: Sequence[object] | None) -> Tensor:
    """The type of whichever attribute is given: a tensor, floats, integers or strings."""
    typed = zip((FLOAT, INT64, STRING), lists, strict=True)
    given = [Tensor(element.number, (len(values),)) for element, values in typed if values is not None]
    given += [] if tensor is None else [tensor]
    if len(given) != 1:
        raise Contradiction("attribute-value", f"it needs exactly one {name}_* attribute, but has {len(given)}")
    return given[0]


@rule("DictVectorizer")
def dict_vectorizer(x: MapOf, *, int64_vocabulary: Sequence[int] = (), string_vocabulary: Sequence[str] = ()) -> Tensor:
    elem_type = x.element.elem_type if isinstance(x.element, Tensor) else 0
    return Tensor(elem_type, (1, len(string_vocabulary or int64_vocabulary)))


@rule("FeatureVectorizer")
def feature_vectorizer(first: Tensor, *others: Tensor, inputdimensions: Sequence[int] = ()) -> Tensor:
    if inputdimensions and len(inputdimensions) != len(others) + 1:
        cause = f"inputdimensions has {len(inputdimensions)} values, but there are {len(others) + 1} inputs"
        raise Contradiction("attribute-length", cause)
    samples: Dim = UNKNOWN
    for position, x in enumerate((first, *others)):
        if x.dims:
            cause = f"input {{{position}}} has {{b}} samples, but an earlier one {{a}}"
            samples = same_dim(samples, 1 if x.rank == 1 else x.dims[0], "shape-mismatch", cause)
    return Tensor(FLOAT.number, (samples, sum(inputdimensions) if inputdimensions else UNKNOWN))


@rule("OneHotEncoder")
def one_hot_encoder(x: Tensor, *, cats_int64s: Sequence[int] = (), cats_strings: Sequence[str] = ()) -> Tensor:
    if bool(cats_int64s) == bool(cats_strings):
        raise Contradiction("attribute-value", "it needs exactly one of cats_int64s and cats_strings")
    return Tensor(FLOAT.number, (*x.shape, len(cats_int64s or cats_strings)))


def _linear_samples(x: Tensor, coefficients: Sequence[float], outputs: int) -> Dim:
    samples, features = _table(x)
    if at_least(features * outputs, len(coefficients) + 1):  # Runtimes ignore coefficients that are left over.
        _samples(x, len(coefficients) // outputs)
    return samples


@rule("LinearClassifier")
def linear_classifier(
    x: Tensor,
    *,
    coefficients: Sequence[float],
    classlabels_ints: Sequence[int] = (),
    classlabels_strings: Sequence[str] = (),
    intercepts: Sequence[float] = (),
) -> tuple[Tensor, Tensor]:
    classes = len(classlabels_strings or classlabels_ints)
    scores = 2 if len(intercepts) == 1 and classes == 2 else len(intercepts) or classes or UNKNOWN
    return _classified(_linear_samples(x, coefficients, len(intercepts)), scores, classlabels_strings)


@rule("LinearRegressor")
def linear_regressor(x: Tensor, *, coefficients: Sequence[float] = (), targets: int = 1) -> Tensor:
    expect_at_least(1, targets=targets)
    return Tensor(FLOAT.number, (_linear_samples(x, coefficients, targets), targets))


@rule("SVMClassifier")
def svm_classifier(
    x: Tensor,
    *,
    classlabels_ints: Sequence[int] = (),
    classlabels_strings: Sequence[str] = (),
    prob_a: Sequence[float] = (),
    support_vectors: Sequence[float] = (),
    vectors_per_class: Sequence[int] = (),
) -> tuple[Tensor, Tensor]:
    classes = len(classlabels_strings or classlabels_ints)
    vectors = sum(vectors_per_class)
    one_against_one = classes > 2 and vectors > 0 and not prob_a
    scores = classes * (classes - 1) // 2 if one_against_one else classes if classes > 1 else UNKNOWN
    features = len(support_vectors) // vectors if vectors > 0 else UNKNOWN
    return _classified(_samples(x, features), scores, classlabels_strings)


@rule("SVMRegressor")
def svm_regressor(
    x: Tensor, *, coefficients: Sequence[float] = (), n_supports: int = 0, support_vectors: Sequence[float] = ()
) -> Tensor:
    features = len(support_vectors) // n_supports if n_supports > 0 else len(coefficients)
    return Tensor(FLOAT.number, (_samples(x, features or UNKNOWN), 1))


def _tree_samples(x: Tensor, feature_ids: Sequence[int], modes: Sequence[str] = ()) -> Dim:
    """`modes` is given by the operators that list their leaves among the nodes."""
    if x.dims and x.rank > 2:
        return x.dims[0]
    samples, features = _table(x)
    read = (
        [feature for feature, mode in zip(feature_ids, modes, strict=False) if mode != "LEAF"] if modes else feature_ids
    )
    if read and at_least(max(read), features):
        raise Contradiction("feature-count", f"a tree reads feature {max(read)}, but {{0}} has only {features}")
    return samples


@rule("TreeEnsemble")
def tree_ensemble(x: Tensor, *, n_targets: int | None = None, nodes_featureids: Sequence[int] = ()) -> Tensor:
    return x.with_shape(_tree_samples(x, nodes_featureids), UNKNOWN if n_targets is None else n_targets)


@rule("TreeEnsembleRegressor")
def tree_ensemble_regressor(
    x: Tensor, *, n_targets: int | None = None, nodes_featureids: Sequence[int] = (), nodes_modes: Sequence[str] = ()
) -> Tensor:
    samples = _tree_samples(x, nodes_featureids, nodes_modes)
    return Tensor(FLOAT.number, (samples, UNKNOWN if n_targets is None else n_targets))


@rule("TreeEnsembleClassifier")
def tree_ensemble_classifier(
    x: Tensor,
    *,
    classlabels_int64s: Sequence[int] = (),
    classlabels_strings: Sequence[str] = (),
    nodes_featureids: Sequence[int] = (),
    nodes_modes: Sequence[str] = (),
) -> tuple[Tensor, Tensor]:
    classes = len(classlabels_strings or classlabels_int64s)
    return _classified(_tree_samples(x, nodes_featureids, nodes_modes), classes or UNKNOWN, classlabels_strings)


@rule("ZipMap")
def zip_map(
    x: Tensor, *, classlabels_int64s: Sequence[int] = (), classlabels_strings: Sequence[str] = ()
) -> SequenceOf:
    samples, scores = _table(x)
    classes = len(classlabels_strings or classlabels_int64s)
    if differ(scores, classes):
        raise Contradiction(
            "feature-count", f"input {{0}} has {scores} scores for each sample, but there are {classes} labels"
        )
    return SequenceOf(MapOf(_label_type(classlabels_strings), Tensor(FLOAT.number, ())), samples)
