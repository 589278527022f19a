"""A call as plain data: its kernel, the words of its Args, and the slots that each call fills."""

from __future__ import annotations

import array
import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, TypeAlias

Words: TypeAlias = "array.array[int]"
words_of: Callable[[Iterable[int]], Words] = functools.partial(array.array, "q")

# Args starts with the range of problems, and then with its crews' size and ledgers, if it has any.
LEDGER_SLOT, LEDGER_BYTES = 3, 128
WORKSPACE_ALIGNMENT = 256
WIDEST_PACK = 16  # problems, on any CPU


class Instance(NamedTuple):
    """A kernel with its dtype, DIMs and knobs filled in."""

    symbol: str
    file: Path
    cxx_type: str
    knobs: tuple[int, ...]
    is_small: bool = False  # its matrices are meant to fit in registers


class Launch(NamedTuple):
    """The problems from `first` to `end`. On a CPU, one thread's share."""

    first: int
    end: int
    crew: int = 1
    blocks: int = 1
    block: int = 1


class Job(NamedTuple):
    """It serves a batch of any length."""

    instance: Instance
    words: Words
    addresses: tuple[tuple[int, int], ...]  # a slot, and the operand whose address goes there
    numbers: tuple[tuple[int, int], ...] = ()  # the same for a scalar that is passed by value
    workspace: tuple[tuple[int, int], ...] = ()  # a slot, and the bytes for each problem
    entries: int = 1  # in a problem's largest operand
    has_crew: bool = False

    def arguments(self, launch: Launch, reuses_workspace: bool) -> tuple[Words, int]:
        """The words, with addresses counted from the workspace's start; and that one's bytes."""
        words, total = self.words[:], 0
        first, end, crew, _, _ = launch
        words[0], words[1] = first, end
        if crew > 1:
            words[2] = crew
        if reuses_workspace:
            first, end = 0, 1
        for slot, each in self.workspace:
            total += -total % WORKSPACE_ALIGNMENT
            words[slot] = total - first * each
            total += (end - first) * each
        return words, total
