import numpy as np
import pytest

from drawless.errors import DrawlessError
from drawless.javascript import JavaScript


def test_arrays_and_values_go_in_and_come_back():
    with JavaScript("async function scale(array, {by}, none) { return [array.map(x => x * by), by, none]; }") as script:
        scaled, by, none = script.call("scale", np.arange(6, dtype=np.float32).reshape(2, 3).T, {"by": 2}, b"")
    assert (scaled.tolist(), scaled.dtype, by, len(none)) == ([0, 6, 2, 8, 4, 10], np.float32, 2, 0)


def test_a_failure_is_one_message():
    with JavaScript("function fail() { throw new Error('No luck'); }") as script, pytest.raises(
            DrawlessError, match="No luck"):
        script.call("fail")
