import numpy as np
import pytest

from fastonnx._values.packing import pack, unpack


def bit_stream(codes, bits):
    return np.packbits(np.unpackbits(codes[:, None], axis=1, count=bits, bitorder="little"), bitorder="little")


@pytest.mark.parametrize("bits", [2, 4, 6])
@pytest.mark.parametrize("count", [*range(10), 1 << 17, 300_001])
def test_codes_become_a_stream_of_their_low_bits_and_back(bits, count):
    codes = np.random.default_rng(count).integers(0, 256, count, np.uint8)
    packed = pack(codes, bits)
    np.testing.assert_array_equal(packed, bit_stream(codes, bits), strict=True)
    np.testing.assert_array_equal(unpack(packed, bits, count), codes & (1 << bits) - 1, strict=True)


def test_strided_codes_are_packed_in_order():
    assert pack(np.arange(8, dtype=np.uint8)[::-2], 4).tobytes() == b"\x57\x13"
