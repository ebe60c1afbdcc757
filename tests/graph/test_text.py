from fastonnx._graph import printable
from fastonnx.graph import decoded


def test_a_name_that_is_not_utf8_shows_alike_from_a_message_and_from_a_graph():
    assert printable(decoded(b"a\xff\n")) == printable(b"a\xff\n") == "a\\xff\\n"
