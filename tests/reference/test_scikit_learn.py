"""Models as skl2onnx writes them."""

import numpy as np
import pytest
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn import feature_extraction, gaussian_process, impute, linear_model, naive_bayes, neighbors, svm
from sklearn import preprocessing as prepare
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline

from support.evaluating import assert_close, evaluate
from support.operands import numbers
from support.oracle import run

X = numbers((60, 4))
CLASSES = np.array(["low", "middle", "high"])[X[:, :3].argmax(1)]

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    ("steps", "target", "options"),
    [
        ([impute.SimpleImputer(), prepare.StandardScaler(), linear_model.LogisticRegression()], CLASSES, None),
        ([prepare.Normalizer(), svm.SVC()], X[:, 0] > 0, None),
        ([prepare.MinMaxScaler(), CalibratedClassifierCV(svm.LinearSVC(), cv=2)], CLASSES, None),
        ([prepare.PolynomialFeatures(), svm.SVR()], X.sum(1), None),
        ([prepare.KBinsDiscretizer(encode="onehot-dense"), linear_model.Ridge()], X.sum(1), None),
        ([prepare.Binarizer(), naive_bayes.BernoulliNB()], CLASSES, None),
        ([neighbors.KNeighborsRegressor()], X.sum(1), {"optim": "cdist"}),
        ([gaussian_process.GaussianProcessRegressor(alpha=0.1)], X.sum(1), None),
    ],
    ids=lambda value: type(value[-1]).__name__ if isinstance(value, list) else "",
)
def test_a_scikit_learn_pipeline_gives_onnxruntimes_results(steps, target, options):
    pipeline = make_pipeline(*steps).fit(X, target.astype(int) if target.dtype == bool else target)
    model, feeds = (
        to_onnx(pipeline, X[:1], options=options and {id(steps[-1]): options}),
        {"X": numbers((20, 4), seed=1)},
    )
    assert_close(evaluate(model, feeds), run(model, feeds), atol=1e-4)


def test_a_text_classifier_gives_onnxruntimes_results():
    rng = np.random.default_rng(0)
    texts = np.array([" ".join(rng.choice(["The", "cat,", "sat", "on", "a", "red", "mat."], 6)) for _ in X], object)
    vectorizer = feature_extraction.text.TfidfVectorizer(ngram_range=(1, 2), stop_words=["on"])
    pipeline = make_pipeline(vectorizer, linear_model.LogisticRegression()).fit(texts, CLASSES)
    options = {id(vectorizer): {"locale": "C"}}
    model = to_onnx(pipeline, initial_types=[("X", StringTensorType([None]))], options=options)
    assert_close(evaluate(model, {"X": texts}), run(model, {"X": texts}))
