"""What a fused function names can change, and it never runs a stale kernel."""

import collections
import copy
import dataclasses
import functools
import sys
import types
from math import sqrt
from typing import NamedTuple

import numpy as np
import pytest
from numpy import zeros

import manymat
from support.fusing import assert_as_vectorize, in_several_calls

NUMBER, ARRAY, LISTED, NAMED = 2.0, np.array([2.0]), [2.0], {"x": [2.0]}
MODULE = types.ModuleType("settings")
MODULE.x = 2.0
SPACE, QUEUE = types.SimpleNamespace(x=2.0), collections.deque([2.0])
HERE = sys.modules[__name__]


@dataclasses.dataclass
class Record:
    x: float = 2.0


class Pair(NamedTuple):
    x: np.ndarray


class Settings:
    x = 2.0

    @property
    def number(self):
        return NUMBER

    def scaled(self, x):
        return self._filled(x)[0]

    def _filled(self, x):
        found = np.zeros(2)
        found[0] = x * self.x
        return found


class Plain:
    x = 2.0


class Derived(Plain):
    pass


@dataclasses.dataclass
class Made:
    x: float = dataclasses.field(default_factory=lambda: NUMBER)


@np.errstate(all="ignore")
def quiet(x):
    return x * NUMBER


POLYNOMIAL, DISPATCHED = np.poly1d(ARRAY), functools.singledispatch(lambda x: x * NUMBER)
RECORD, PAIR, SETTINGS = Record(), Pair(ARRAY), Settings()


def helper(x, factor=2.0, *, by=ARRAY):
    found = zeros(1)
    found[0] = x * factor * by[0] / 2
    return found[0]


def importing(x):
    import numpy

    found = numpy.ones(1)
    found *= x * NUMBER
    return found[0]


SLOPE = manymat.jacobian(lambda x: NUMBER * x * x / 2)
INNER = manymat.fuse("()->()")(lambda x: x * NUMBER)


def set_number(patch):
    patch.setattr(HERE, "NUMBER", 3.0)


def set_entry(patch):
    ARRAY[0] = 3


CASES = {
    "global": (lambda x: x * NUMBER, set_number),
    "array": (lambda x: x * ARRAY[0], set_entry),
    "array's sum": (lambda x: x * sqrt(np.sum(ARRAY**2)), set_entry),
    "list": (lambda x: x * LISTED[-1], lambda patch: LISTED.append(3.0)),
    "dict": (lambda x: x * NAMED["x"][0], lambda patch: patch.setitem(NAMED, "x", [3.0])),
    "deque": (lambda x: x * QUEUE[-1], lambda patch: QUEUE.append(3.0)),
    "module": (lambda x: x * MODULE.x, lambda patch: patch.setattr(MODULE, "x", 3.0)),
    "namespace": (lambda x: x * SPACE.x, lambda patch: patch.setattr(SPACE, "x", 3.0)),
    "dataclass": (lambda x: x * RECORD.x, lambda patch: patch.setattr(RECORD, "x", 3.0)),
    "named tuple": (lambda x: x * PAIR.x[0], set_entry),
    "class": (lambda x: x * Settings.x, lambda patch: patch.setattr(Settings, "x", 3.0)),
    "new record": (lambda x: x * Record().x * NUMBER / 2, set_number),
    "property": (lambda x: x * SETTINGS.number, set_number),
    "method": (SETTINGS.scaled, lambda patch: patch.setattr(Settings, "x", 3.0)),
    "default": (lambda x: helper(x), lambda patch: patch.setattr(helper, "__defaults__", (3.0,))),
    "keyword's default": (lambda x: helper(x), set_entry),
    "helper": (lambda x: helper(x), lambda patch: patch.setattr(HERE, "helper", lambda x: 3 * x)),
    "partial": (functools.partial(helper, by=ARRAY), set_entry),
    "subclass": (lambda x: x * Derived.x, lambda patch: patch.setattr(Derived, "x", 3.0)),
    "factory": (lambda x: x * Made().x, set_number),
    "decorated": (lambda x: quiet(x), set_number),
    "dispatched": (lambda x: DISPATCHED(x), set_number),
    "polynomial": (lambda x: x * POLYNOMIAL(1.0), set_entry),
    "import": (importing, set_number),
    "eval": (lambda x: x * eval("NUMBER", vars(HERE)), set_number),
    "jacobian": (lambda x: SLOPE(x), set_number),
    "fused": (lambda x: INNER(x), set_number),
}


@pytest.fixture(autouse=True)
def restored():
    with in_several_calls():
        yield
    ARRAY[0] = 2
    for each in (LISTED, QUEUE):
        each.clear()
        each.append(2.0)


@pytest.mark.parametrize("name", CASES)
def test_change_is_seen(name, monkeypatch):
    function, change = CASES[name]
    fused = manymat.fuse("()->()")(function)
    assert fused(np.array(5.0)) == fused(np.array(5.0)) == 10
    change(monkeypatch)
    assert fused(np.array(5.0)) == 15


def test_closure_and_static_keywords():
    factor, weights = 2.0, np.ones(2)
    fused = manymat.fuse("()->()")(lambda x, by=(1,), power=1: factor * sum(by) * x**power)
    assert [fused(5.0), fused(5.0, power=2), fused(5.0, by=weights)] == [10, 50, 20]
    factor, weights[0] = 3.0, 4
    assert [fused(5.0), fused(5.0, by=[1, 1]), fused(5.0, by=weights)] == [15, 30, 75]
    for x in range(4):  # a new array may get a freed one's address
        assert fused(1.0, by=np.array([x])) == 3 * x


def test_nothing_is_traced_twice(monkeypatch):
    fused = manymat.fuse("()->()")(lambda x: helper(x) * RECORD.x * PAIR.x[0] * MODULE.x * np.pi)
    first = fused(1.0)
    monkeypatch.setattr("manymat._fuse.function.traced", None)
    assert fused(1.0) == first


def counting(x):
    global NUMBER
    NUMBER += 1
    return x


def storing(x):
    ARRAY[0] = x
    return x


def remembering(x):
    SPACE.x = x
    return x


def timed(x):
    t = 0.0

    def step(total, z):
        nonlocal t
        t += 0.1
        return total + z * t, None

    return manymat.scan(step, x, np.ones(3))[0]


def listing(x):
    seen = []
    return manymat.while_loop(lambda y: y < 9, lambda y: seen.append(1) or y + len(seen), x, 9)


def iterating(x):
    weights = iter([1, 2, 3])
    return manymat.scan(lambda y, _: (y * next(weights), None), x, np.ones(3))[0]


def catching(x):
    try:
        return sqrt(x)
    except Exception:
        return 0.0


def halving(x):
    whole = np.stack([x]).astype(int)
    whole /= 2
    return whole[0]


RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x + np.random.default_rng().normal(), "can't draw random numbers"),
        (lambda x: x + RANDOM.normal(), "can't draw random numbers"),
        (counting, "counting assigns to NUMBER"),
        (storing, "from outside the fused function"),
        (remembering, "changed an object from outside it"),
        (lambda x: LISTED.append(1.0) or x, "changed an object from outside it"),
        (timed, "step changed a value from outside it"),
        (listing, "step changed a value from outside it"),
        (iterating, "can't use an iterator"),
        (catching, "can't become a Python number"),
        (halving, "can't take a result of float64"),
    ],
)
def test_state_that_changes_in_a_call_is_refused(function, message):
    with pytest.raises(TypeError, match=message):
        manymat.fuse("()->()")(function)(1.0)
    assert (NUMBER, ARRAY[0], SPACE.x) == (2, 2, 2)


def assembling(x):
    totals, copied = np.zeros(3), copy.copy(own := x * 1)
    np.add.at(totals, [0, 0, 2], x)
    copied[0] = 99
    return totals * own


def by_names(x):
    state, _ = manymat.scan(
        lambda s, z: ({"p": s["p"] * 2, "x": s["x"] + z}, None), {"x": 0.0, "p": 1.0}, x
    )
    return np.array([*state.values(), isinstance(x, np.ndarray) + 2 * isinstance(x[0], np.ndarray)])


def by_constants(x):
    weights = np.array([0.5, 3, 2])
    return x[(np.argsort(-weights) + 1) % 3] * np.sort(np.eye(3), axis=None)[-1] + (-x // np.inf)


@pytest.mark.parametrize("function", [assembling, by_names, by_constants])
def test_pythons_habits(function):
    assert_as_vectorize(function, "(3)->(3)", np.array([[1.0, 2, 3]]))
