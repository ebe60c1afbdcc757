import numpy as np
import onnx
import pytest

from fastonnx._element_types import DOUBLE, FLOAT
from fastonnx._values.casting import saturate_cast, to_float8e8m0
from support.arrays import NUMERIC, assert_identical, each, random_array, without_nan

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("round_mode", ["up", "down", "nearest"])
@pytest.mark.parametrize("saturate", [True, False])
@each([FLOAT, DOUBLE])
def test_e8m0_rounding_matches_onnx_at_every_power_of_two(element, saturate, round_mode):
    with np.errstate(all="ignore"):
        edges = np.outer(2.0 ** np.arange(-152, 131), [1, 1.5, -1]).astype(element.dtype).ravel()
        specials = np.array([0, -0.0, np.inf, -np.inf, np.nan], element.dtype)
        neighbours = [np.nextafter(edges, 0), np.nextafter(edges, np.inf)]
        x = np.concatenate([edges, *neighbours, specials, random_array(element, [5000])])
        expected = onnx.numpy_helper.to_float8e8m0(x, saturate, round_mode)
    assert_identical(to_float8e8m0(x, saturate, round_mode), expected)


def test_e8m0_keeps_the_shape_of_a_scalar_and_casts_integers():
    assert_identical(to_float8e8m0(np.array(3)), onnx.numpy_helper.to_float8e8m0(np.array(3)))


def test_an_unknown_rounding_mode_is_refused():
    with pytest.raises(ValueError, match="sideways"):
        to_float8e8m0(np.ones(1), round_mode="sideways")


@each([element for element in NUMERIC if element.kind in ("float", "int", "uint")])
@pytest.mark.parametrize("source", ["float16", "float32", "float64", "int8", "uint16", "int32"])
def test_saturation_matches_onnx(element, source):
    x = without_nan(random_array(next(e for e in NUMERIC if e.numpy_name == source), [2000]))
    if x.dtype.kind == "f":
        x = np.concatenate([x, np.arange(-300, 300, 0.25, source), np.array([np.inf, -np.inf], source)])
        if element.kind != "float" and element.bits >= 16:  # onnx wraps around where the limit is not a `source`
            x = x[np.abs(x) < 30_000]
    with np.errstate(all="ignore"):
        expected = onnx.numpy_helper.saturate_cast(x, element.dtype)
    assert_identical(saturate_cast(x, element.dtype), expected)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64])
@pytest.mark.parametrize("source", [np.float16, np.float32, np.float64])
def test_wide_integers_saturate_and_do_not_wrap(source, dtype):
    limits = np.iinfo(dtype)
    x = np.array([np.inf, -np.inf, np.nan, 2.5, 3.5], source)
    assert saturate_cast(x, dtype).tolist() == [limits.max, limits.min, 0, 2, 4]


def test_64_bit_integers_keep_every_digit():
    assert saturate_cast(np.array([2**62 + 1, -5]), np.uint64).tolist() == [2**62 + 1, 0]
    assert saturate_cast(np.array([2**64 - 1], np.uint64), np.int64).tolist() == [2**63 - 1]


def test_complex_parts_saturate_separately():
    top = float(np.finfo(np.float32).max)
    assert saturate_cast(np.array([1e300 + 2j, 1 - 1e300j]), np.complex64).tolist() == [top + 2j, complex(1, -top)]


def test_saturating_to_a_type_that_is_no_number_is_refused():
    with pytest.raises(ValueError, match="bool"):
        saturate_cast(np.ones(1), bool)
