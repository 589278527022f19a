"""What can't be traced gets a short error at the user's own line."""

import math

import numpy as np
import pytest
import scipy.linalg

import manymat


def in_place(x):
    x += 1


def into_integers(x):
    np.arange(3)[0] = x[0]


def into_reals(x):
    np.zeros(3)[0] = 1j * x[0]


def by_mask(x):
    x.copy()[x < 0] = 0


def unrolled(x):
    for _ in range(10**9):
        x = x + 1


def from_a_step(x):
    kept = np.zeros(3)
    manymat.scan(lambda state, y: (state, kept.fill(y)), 0, x)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: x if x[0] > 0 else -x, TypeError, "write np.where for `if`"),
        (lambda x: max(x[0], 0), TypeError, "np.maximum for `max`"),
        (lambda x: math.sqrt(x[0]), TypeError, "np.sqrt for math.sqrt"),
        (lambda x: x[x > 0], TypeError, "an index must be a constant"),
        (lambda x: np.zeros(x[0]), TypeError, "does not trace np.zeros"),
        (lambda x: np.fft.fft(x), TypeError, "does not trace np.fft"),
        (lambda x: np.linalg.tensorinv(np.diag(x), 1), TypeError, "does not trace np.tensorinv"),
        (lambda x: np.add.accumulate(x), TypeError, "does not trace np.add.accumulate"),
        (lambda x: x.argmax(), TypeError, "does not trace `.argmax`"),
        (lambda x: np.sum(x, where=x > 0), TypeError, "np.sum with where"),
        (lambda x: np.arcsin(1j * x), TypeError, "arcsin only for real numbers"),
        (lambda x: scipy.linalg.expm(np.diag(x)), TypeError, "can't go into a real array"),
        (lambda x: x + "1", TypeError, "can't take a str"),
        (
            lambda x: x[:, None, None, None] * np.ones((300, 1, 1)) * np.ones((300, 300)),
            TypeError,
            "16777216 entries",
        ),
        (in_place, TypeError, "can't change its inputs"),
        (into_integers, TypeError, "can't become a Python number"),
        (into_reals, TypeError, "make it with dtype=complex"),
        (by_mask, TypeError, "np.where"),
        (unrolled, TypeError, "may have 10000 operations"),
        (from_a_step, TypeError, "make it part of the state"),
        (lambda x: manymat.scan(lambda s, y: (x, y), 0, x), TypeError, "must keep its shapes"),
        (lambda x: manymat.scan(lambda s, y: s, 0, x), TypeError, "must return a pair"),
        (lambda x: manymat.jacobian(np.sin)(1j * x), TypeError, "takes a real argument"),
        (lambda x: manymat.while_loop(lambda s: s > 0, np.sin, x, 9), ValueError, "one truth"),
        (lambda x: x @ x[1:], ValueError, r"\(3,\) cannot multiply one of shape \(2,\)"),
        (lambda x: x + x[1:], ValueError, "broadcast"),
        (lambda x: x[3], IndexError, "out of bounds"),
        (lambda x: np.linalg.inv(x), manymat.LinAlgError, r"a must have shape \(\.\.\., n, n\)"),
    ],
)
def test_mistake(function, error, message):
    with pytest.raises(error, match=message) as caught:
        manymat.fuse("(n)->(n)")(function)(np.ones(3))
    own = [entry for entry in caught.traceback if "scipy" not in str(entry.path)]
    assert str(own[-1].path) == __file__
    assert own[-1].name != "test_mistake"
    assert len(own) <= 6
    assert len(str(caught.value).partition(__file__)[0]) < 200


def test_value_that_leaves_its_step_or_its_trace():
    def leaking(x):
        box = type("Box", (), {})
        manymat.scan(lambda state, y: (state, setattr(box, "y", y)), 0, x)
        return box.y

    with pytest.raises(TypeError, match="return it from the step"):
        manymat.fuse("(n)->()")(leaking)(np.ones(3))
    kept = []
    with pytest.raises(TypeError, match="returns nothing"):
        manymat.fuse("(n)->()")(kept.append)(np.ones(3))
    with pytest.raises(TypeError, match="can't be used outside it"):
        kept[0] + 1
