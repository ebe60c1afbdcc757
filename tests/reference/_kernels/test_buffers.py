import numpy as np

from fastonnx.reference._kernels._buffers import empty, end_run, result_buffer

SHAPE = (300, 301)


def address(array):
    return array.__array_interface__["data"][0]


def test_a_buffer_is_reused_only_once_its_last_view_is_gone():
    first = empty(SHAPE, np.float32)
    start, view = address(first), first.T[::2]
    del first
    assert not np.shares_memory(other := empty(SHAPE, np.float32), view)
    del view
    assert address(empty(SHAPE, np.int32)) == start != address(other)


def test_what_the_caller_keeps_after_a_run_is_never_handed_out_again():
    kept = empty(SHAPE, np.float32)
    end_run()
    assert not np.shares_memory(empty(SHAPE, np.float32), kept)


def test_a_spare_input_is_written_into_only_if_it_fits():
    spare = np.zeros(SHAPE, np.float32)
    assert result_buffer(SHAPE, np.float32, [spare]) is spare
    assert result_buffer(SHAPE, np.int32, [spare]) is not spare
