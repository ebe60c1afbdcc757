import numpy as np
import onnx
import pytest
from skl2onnx import to_onnx
from sklearn import ensemble

from fastonnx.reference import EvaluationError
from support.evaluating import assert_close, assert_like_onnxruntime, evaluate, run_node
from support.operands import numbers
from support.oracle import run

ML = "ai.onnx.ml"
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]


def samples(rng, count=70):
    return rng.choice(np.float32([-np.inf, -1, 0, 1, 2, np.inf, np.nan]), (count, 3))


def listed_trees(rng, trees=4):
    """Full trees of three branches and four leaves."""
    return {
        "nodes_treeids": np.repeat(range(trees), 7).tolist(),
        "nodes_nodeids": [*range(7)] * trees,
        "nodes_modes": [mode for _ in range(trees) for mode in [*rng.choice(MODES, 3).tolist(), *["LEAF"] * 4]],
        "nodes_featureids": rng.integers(0, 3, 7 * trees).tolist(),
        "nodes_values": rng.integers(-1, 2, 7 * trees).astype(float).tolist(),
        "nodes_truenodeids": [1, 3, 5, 0, 0, 0, 0] * trees,
        "nodes_falsenodeids": [2, 4, 6, 0, 0, 0, 0] * trees,
        "nodes_missing_value_tracks_true": rng.integers(0, 2, 7 * trees).tolist(),
        "target_treeids": np.repeat(range(trees), 4).tolist(),
        "target_nodeids": [3, 4, 5, 6] * trees,
        "target_ids": rng.integers(0, 3, 4 * trees).tolist(),
        "target_weights": rng.normal(size=4 * trees).tolist(),
        "n_targets": 3,
    }


@pytest.mark.parametrize("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
@pytest.mark.parametrize("transform", ["NONE", "SOFTMAX", "LOGISTIC"])
def test_every_comparison_and_aggregate_is_onnxruntimes(aggregate, transform):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        options = {"aggregate_function": aggregate, "post_transform": transform, "domain": ML}
        assert_like_onnxruntime("TreeEnsembleRegressor", samples(rng), **listed_trees(rng), **options)
    one_target = listed_trees(rng) | {"n_targets": 1, "target_ids": [0] * 16, "base_values": [0.5]}
    assert_like_onnxruntime("TreeEnsembleRegressor", samples(rng), **one_target, **options | {"post_transform": "NONE"})


@pytest.mark.parametrize("classes", [["no", "yes"], [3, 5, 8]])
@pytest.mark.parametrize("kind", [ensemble.RandomForestClassifier, ensemble.GradientBoostingClassifier])
def test_a_fitted_classifier_is_onnxruntimes(kind, classes):
    x = numbers((900, 4))
    fitted = kind(n_estimators=7, random_state=0).fit(x[:80], np.random.default_rng(0).choice(classes, 80))
    model = to_onnx(fitted, x[:1], options={"zipmap": False}, target_opset=18)
    for feeds in ({"X": x}, {"X": x[:1]}):
        assert_close(evaluate(model, feeds), run(model, feeds))


def test_a_node_may_test_for_membership():
    tensor = onnx.numpy_helper.from_array
    attributes = {
        "nodes_modes": tensor(np.uint8([6, 0, 6])),
        "nodes_splits": tensor(np.float32([0, 0.5, 0])),
        "membership_values": tensor(np.float32([1, 2, -1, np.nan, 2, np.nan])),
        "nodes_featureids": [0, 1, 2],
        "nodes_truenodeids": [1, 0, 2],
        "nodes_trueleafs": [0, 1, 1],
        "nodes_falsenodeids": [2, 1, 3],
        "nodes_falseleafs": [0, 1, 1],
        "leaf_targetids": [0, 1, 0, 1],
        "leaf_weights": tensor(np.float32([1, 2, 3, 4])),
    }
    x = samples(np.random.default_rng(0))
    assert_like_onnxruntime("TreeEnsemble", x, domain=ML, opset=5, tree_roots=[0], n_targets=2, **attributes)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("nodes_truenodeids", 0, "lead back"),
        ("nodes_truenodeids", 9, "tree 0 has no node 9"),
        ("nodes_featureids", 3, "reads feature 3"),
        ("nodes_featureids", -1, "nodes_featureids has -1"),
        ("nodes_nodeids", 0, "same number"),
        ("target_ids", 3, "target_ids has 3"),
    ],
)
def test_tables_that_lead_nowhere_are_refused(name, value, cause):
    rng = np.random.default_rng(0)
    attributes = listed_trees(rng)
    attributes[name][1] = value
    with pytest.raises(EvaluationError, match=cause):
        run_node("TreeEnsembleRegressor", samples(rng), domain=ML, **attributes)
