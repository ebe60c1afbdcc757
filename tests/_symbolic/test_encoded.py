from random import Random

import pytest

from fastonnx import DecodeError, TensorProto, TypeProto, helper
from fastonnx._symbolic import decode_type, encode_tensor, plain_type, read_type, symbol

PLAIN = [None, [], [0, 1, 2**63 - 1], ["n", None, 300], ["größe"]]
OTHERS = [[-1], ["n + 1"], [""], ["None"], ["batch-size"], [1] * 3000]


def encoded(shape, **options):
    return helper.make_tensor_type_proto(TensorProto.FLOAT, shape, **options).SerializeToString()


@pytest.mark.parametrize("shape", PLAIN)
def test_a_plain_type_is_encoded_as_it_was_read(shape):
    texts = {symbol(name): name for name in ("n", "größe")}
    assert plain_type(encoded(shape))
    assert encode_tensor(decode_type(encoded(shape)), texts) == encoded(shape)


def test_a_type_that_would_not_be_written_back_alike_is_not_plain():
    others = [*map(encoded, OTHERS), encoded([1], shape_denotation=["DATA_BATCH"]), encoded([1]) + encoded([2])]
    assert not any(map(plain_type, others))


def test_any_valid_bytes_decode_as_their_message_does():
    random, compared = Random(0), 0
    originals = [encoded(shape) for shape in PLAIN + OTHERS[:-1]]
    for _ in range(20_000):
        data = bytearray(random.choice(originals) + random.choice([b"", b"", *originals]))
        data[random.randrange(len(data))] = random.choice([0, 1, 2, 8, 10, 18, 26, random.randrange(256)])
        try:
            message = TypeProto.FromString(bytes(data))
        except DecodeError:
            continue
        compared += 1
        assert decode_type(bytes(data)) is read_type(message), data
    assert compared > 2000
