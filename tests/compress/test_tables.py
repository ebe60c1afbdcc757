import numpy as np
import pytest

from support.compressing import TARGETS, TOLERANCE, assert_close, compressed, model_of, normal, stored

FEEDS = {"x": normal(3, 32), "ids": np.array([0, 9, 31])}
HIDDEN = np.triu(np.ones((32, 32), bool), 1)


def beside_product(table, body="z = Gather(table, ids)"):
    text = f"g (float[3, 32] x, int64[3] ids) => (float[3, 32] y, float[3, ?] z) {{ y = MatMul(x, w) {body} }}"
    return model_of(text, w=normal(32, 32) / 6, table=np.asarray(table, np.float32))


def assert_kept(model, folder, to):
    result, report = compressed(model, folder, to)
    assert [tensor.name for tensor in report.tensors] == ["w"]
    assert np.array_equal(stored(result)["table"], stored(model)["table"])
    assert report.kept


CONTENTS = {
    "ids": np.arange(1024).reshape(32, 32) % 701,
    "a mask": np.where(HIDDEN, -1e9, 0),
    "an infinite mask": np.where(HIDDEN, -np.inf, 0),
    "a masked bias": np.where(HIDDEN, -1e4, normal(32, 32)),
    "places in one town": np.tile([51.5, -122.3], 16) + normal(32, 32) / 100,
}


@pytest.mark.parametrize("to", TARGETS)
@pytest.mark.parametrize("case", CONTENTS)
def test_a_table_is_kept_for_what_it_holds(tmp_path, case, to):
    assert_kept(beside_product(CONTENTS[case]), tmp_path, to)


@pytest.mark.parametrize("to", TARGETS)
def test_one_masked_row_in_a_long_table_is_found(tmp_path, to):
    table = normal(1000, 32)
    table[3, 5] = -3e4
    assert_kept(beside_product(table), tmp_path, to)


@pytest.mark.parametrize("table", [normal(32, 32) * np.logspace(-3, 2, 32), np.where(HIDDEN, -100, normal(32, 32))])
def test_a_table_whose_small_values_would_vanish_beside_its_large_ones_is_not_quantised(tmp_path, table):
    assert_kept(beside_product(table), tmp_path, "int8")


@pytest.mark.parametrize("to", TARGETS)
@pytest.mark.parametrize(
    "use",
    [
        "i = Cast<to = 6>(r) z = Cast<to = 1>(i)",
        "m = Less(x, r) z = Cast<to = 1>(m)",
        "a = Mul(x, r) z = Sin(a)",
        "z = Div(x, r)",
        "a = Add(x, r) z = Softmax(a)",
    ],
)
def test_a_table_is_kept_for_what_is_done_with_its_rows(tmp_path, use, to):
    assert_kept(beside_product(normal(32, 32), f"found = Gather(table, ids) r = Neg(found) {use}"), tmp_path, to)


@pytest.mark.parametrize("to", TARGETS)
def test_the_frequencies_of_angles_are_kept(tmp_path, to):
    assert_kept(beside_product(normal(32, 32), "a = MatMul(x, table) z = Sin(a)"), tmp_path, to)
    body = "k = Constant<value_ints = [0, 1]>() xy = Gather<axis = 1>(y, k) a = MatMul(xy, table) z = Cos(a)"
    assert_kept(beside_product(normal(2, 1024) * 40, body), tmp_path, to)


@pytest.mark.parametrize("to", TARGETS)
def test_all_that_computes_a_frequency_which_is_summed_into_a_phase_is_kept(tmp_path, to):
    body = """h = MatMul(x, table) t = Tanh(h) rate = MatMul(t, table) time = Constant<value_int = 1>()
        phase = CumSum(rate, time) z = Sin(phase)"""
    assert_kept(beside_product(normal(32, 32), body), tmp_path, to)


@pytest.mark.parametrize("to", TARGETS)
def test_an_embedding_with_a_padding_row_and_a_few_large_columns_is_converted(tmp_path, to):
    table = normal(32, 64)
    table[0], table[:, 7] = 0, table[:, 7] * 10
    model = beside_product(table)
    result, report = compressed(model, tmp_path, to)
    assert {tensor.name for tensor in report.tensors} == {"w", "table"}
    assert_close(model, result, FEEDS, TOLERANCE[to])
