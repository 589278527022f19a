"""What a thread is tracing: a fused function, or a part of one such as a loop's step."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from contextvars import ContextVar

from manymat._fuse.graph import build
from manymat._fuse.graph.nodes import Node, is_library, ordered, users_line

MOST_OPERATIONS = 10_000
MOST_ENTRIES = 2**24

_current: ContextVar[Scope | None] = ContextVar("manymat_scope", default=None)


def refusal(message: str) -> TypeError:
    file, line = users_line()
    error = TypeError(f"{message} ({file}, line {line})")
    if scope := _current.get():
        scope.root.refusals.append(error)
    return error


class Scope:
    def __init__(
        self, is_single: bool, parent: Scope | None = None, gradients_are_whole: bool = True
    ) -> None:
        self.is_single, self.gradients_are_whole = is_single, gradients_are_whole
        self.root: Scope = parent.root if parent else self
        self.refusals: list[TypeError] = []
        self._operations = 0
        self._checks: list[tuple[Node | None, Node, Iterable[str]]] = []

    @contextlib.contextmanager
    def entered(self) -> Iterator[Scope]:
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)

    def raise_what_the_user_caught(self) -> None:
        """NumPy would not have raised it, so the function has taken a wrong path."""
        refusals, self.refusals = self.refusals, []
        for error in refusals:
            if error.__traceback__ and not is_library(error.__traceback__.tb_frame.f_globals):
                raise error

    def count(self, operations: int = 1) -> None:
        self.root._operations += operations
        if self.root._operations > MOST_OPERATIONS:
            raise refusal(
                f"a fused function may have {MOST_OPERATIONS} operations. Python's loops unroll; "
                "use whole arrays, or manymat.scan"
            )

    def check(self, work: Node | None, code: Node, faults: Iterable[str]) -> None:
        """A `code` that is not 0 fails the problem, unless nothing uses that `work`."""
        self._checks.append((work, code, faults))

    def failure(
        self, outputs: Iterable[Node], earlier: Node | None = None
    ) -> tuple[Node, list[str]]:
        """The first such code on the way to these outputs, and what it could mean."""
        live, first = {None, *ordered(outputs)}, earlier or build.constant(0, (1, 1))
        checks = [(code, faults) for work, code, faults in self._checks if work in live]
        for code in dict.fromkeys(code for code, _ in checks):
            first = build.apply("where", first, first, code)
        return first, list(dict.fromkeys(fault for _, faults in checks for fault in faults))


def current() -> Scope | None:
    return _current.get()


def required() -> Scope:
    if scope := _current.get():
        return scope
    raise refusal("this value was traced inside a fused function, and can't be used outside it")


def nested() -> contextlib.AbstractContextManager[Scope]:
    parent = required()
    return Scope(parent.is_single, parent).entered()
