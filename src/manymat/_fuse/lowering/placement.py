"""Chooses a fused kernel's team, and where each value that it keeps lies."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from manymat._fuse.graph.nodes import Constant, Graph, Product
from manymat._fuse.lowering.callees import WORDS_PER_THREAD, TooLargeError, callees_of, words_in
from manymat._fuse.lowering.steps import CallStep, LoopStep, Step, Steps, Value, flattened

MOST_STATEMENTS = 4000
_MOST_OPERANDS = 63  # a spec's, less `info`
_MOST_TABLE_ENTRIES = 2**16
_LARGEST_TEAM = 256
_LONGEST_DOT = 64  # in a product that is too large to hold
_LONG_SCAN = 16
# Of the 48 KiB that any GPU gives a block.
_SHARED_BYTES = 46 * 1024
# In tier 1 the operands stay out of shared memory, in tier 2 the kept values past so many bytes
# too, and in tier 3 all of them.
_NEAR_BYTES = (math.inf, math.inf, 36 * 1024, 0)
# From tier 2 a program has many large values, of which it holds several at once.
_WORDS_AMONG_MANY = 16
# Beyond this for each thread, shared memory and not registers would limit occupancy.
_SHARED_BYTES_PER_THREAD = 400
_STAGED_BYTES_ALONE = 1280
# A CPU's values are on its stack, and a SIMD pack of real numbers has up to 64 bytes.
_STACK_BYTES, _PACKED_STACK_BYTES, _PACKED_HEAP_BYTES = 2**22, 2**21, 2**26


class Cells(NamedTuple):
    room: str  # near or far
    start: int  # in real numbers
    stride: int  # in entries


class Placement:
    def __init__(self, graph: Graph, is_single: bool, least_tier: int = 0) -> None:
        """The graph's last output is the code of a failure."""
        if least_tier >= len(_NEAR_BYTES):
            raise TooLargeError("its factorizations need too much shared memory")
        operands = [*graph.inputs, *graph.outputs[:-1]]
        if len(operands) > _MOST_OPERANDS or not all(x.size for x in operands):
            raise TooLargeError(f"a kernel takes {_MOST_OPERANDS} arrays, none of them empty")
        self.is_single, self.steps = is_single, Steps(graph, is_single)
        self._values = [step for step in self.steps.all if isinstance(step, Value)]
        self.calls = [step for step in self.steps.all if isinstance(step, CallStep)]
        self._loops = [step for step in self.steps.all if isinstance(step, LoopStep)]
        self.results = self.steps.outputs[:-1]
        self._may_be = {
            result: source
            for call in self.calls
            for output, result in zip(call.node.op.outputs, call.results, strict=True)
            for operand, source in zip(call.node.op.inputs, call.sources, strict=True)
            if output.may_be == operand.name and call.sources.count(source) == 1
        }

        # For such a call, more threads cost more than fewer registers and less staging do.
        self._wants_few_threads = any(call.node.op.wants_few_threads for call in self.calls)
        self._words_per_thread = 128 if self._wants_few_threads else WORDS_PER_THREAD
        self.threads = self._least_team()
        self._most_words = self.threads * self._words_per_thread
        for call in self.calls:
            call.callees = callees_of(call.node, is_single, self.threads)
        self.steps.choose_forms(self.is_large)
        self._require_little_code()
        # A sequence that is a result goes straight to it.
        made = {value for loop in self._loops for value in loop.made}
        for number, value in enumerate(self.results):
            if value in made and value.form != "operand":
                value.form, value.number = "operand", number
        self._fit_on_chip(least_tier)
        self.simd = self._suits_simd()

    def words(self, value: Value) -> int:
        return words_in(value.shape, value.element, self.is_single)

    def is_large(self, value: Value) -> bool:
        """Too much so for the team's registers."""
        return self.words(value) > self._most_words

    def _least_team(self) -> int:
        """Sequences don't count, for a scan reads them a row at a time."""
        scans = [x for x in self._loops if x.node.steps >= _LONG_SCAN and not x.node.stops]
        states = [self.words(value) for loop in self._loops for value in loop.outputs]
        working = [
            self.words(value)
            for value in self._values
            if value.kind not in ("gather", "constant")
            and (value.loops or not any(x.node.steps in value.shape for x in scans))
        ]
        most = _LARGEST_TEAM * self._words_per_thread
        if max(states, default=0) > most:
            raise TooLargeError("a loop's state does not fit in registers")
        words = max([1, *states, *(each for each in working if each <= most)])
        own = 2 ** math.ceil(math.log2(math.ceil(words / self._words_per_thread)))
        return max([own, *(call.callees["gpu"].threads for call in self.calls)])

    def _require_little_code(self) -> None:
        if len(self.steps.all) > MOST_STATEMENTS:
            raise TooLargeError(f"it has over {MOST_STATEMENTS} steps")
        tables = 0
        for value in self._values:
            node = value.node
            is_dot = isinstance(node, Product) and self.is_large(value)
            if is_dot and node.args[0].shape[1] > _LONGEST_DOT:
                raise TooLargeError(f"a product of {value.shape} does not fit in registers")
            needs_table = any(x.bounds is None or not (x.place or x.entry) for x in value.pieces)
            if needs_table or (isinstance(node, Constant) and node.uniform is None):
                tables += node.size
        if tables > _MOST_TABLE_ENTRIES:
            raise TooLargeError(
                f"its constants and indices have over {_MOST_TABLE_ENTRIES} entries"
            )

    # ---- Memory

    def _fit_on_chip(self, least_tier: int) -> None:
        operands = [*self.steps.inputs, *self.results]
        self.overwrites = self._overwrites()
        own = [
            x for n, x in enumerate(operands, -len(self.steps.inputs)) if n not in self.overwrites
        ]
        staged_bytes = sum(4.5 * self.words(x) + 16 for x in own)  # with the stage's gaps
        can_stage = not any(self.is_large(x) for x in operands)
        if self.threads == 1 and self._loops and staged_bytes > _STAGED_BYTES_ALONE:
            can_stage = False
        if self.threads > 1 and self._wants_few_threads:
            can_stage = False
        least, per_thread_at_most = (
            self.threads,
            _SHARED_BYTES_PER_THREAD * (1 + self._wants_few_threads),
        )
        for self.tier in range(max(least_tier, int(not can_stage)), len(_NEAR_BYTES)):
            self.is_staged, self.threads = self.tier == 0, least
            self._allocate(_NEAR_BYTES[self.tier] / (4 if self.is_single else 8))
            own_bytes = staged_bytes * self.is_staged
            if least > 1 or own_bytes > _STAGED_BYTES_ALONE:
                own_bytes += self.sizes["near"] * (4 if self.is_single else 8)
                while self.threads < 32 and own_bytes > self.threads * per_thread_at_most:
                    self.threads *= 2
            if self.tier >= 2 and self.threads >= 32 and not self._wants_few_threads:
                self._widen()
            per_thread = (own_bytes + self._scratch_bytes()) / self.threads
            # A kernel that branches on values needs its wave to be the whole block.
            has_room = self.threads < 32 and 64 * per_thread <= _SHARED_BYTES / 4
            self.block = max(self.threads, 64 if has_room else 32)
            if self.block * per_thread <= _SHARED_BYTES:
                return

    def _widen(self) -> None:
        kept = [self.words(x) for x in self._values if x.form == "kept" and x.kind != "input"]
        while self.threads < min(_LARGEST_TEAM, max(kept, default=0) / _WORDS_AMONG_MANY):
            try:
                wider = [callees_of(x.node, self.is_single, 2 * self.threads) for x in self.calls]
            except TooLargeError:
                return
            self.threads *= 2
            for call, callees in zip(self.calls, wider, strict=True):
                call.callees = callees

    def _overwrites(self) -> dict[int, int]:
        """By a result's number, that of an input whose stage it can share."""
        free = [x for x in self.steps.inputs if not self.is_large(x)]
        found = {}
        for number, value in enumerate(self.results):
            alike = (x for x in free if (x.shape, x.element) == (value.shape, value.element))
            if value.form != "operand" and value.shape != (1, 1) and (other := next(alike, None)):
                found[number] = other.number
                free.remove(other)
        return found

    def _scratch_bytes(self) -> int:
        """About what the team's calls declare for themselves. The compiler has the last word."""
        vectors = {
            (callee.function, a.shape): 4 * self.words(a) // min(a.shape)
            for call in self.calls
            if (callee := call.callees["gpu"]).threads > 1
            for a in [max(call.sources, key=lambda x: min(x.shape))]
        }
        return sum(12 * size + 32 * self.threads for size in vectors.values())

    def _allocate(self, most_near: float) -> None:
        """First fit, over the times for which each value must last. Sizes count real numbers."""
        self.sizes = {"near": 0, "far": 0}
        taken: dict[str, list[tuple[int, int, int]]] = {"near": [], "far": []}  # start, end, until
        lives = {value: (born, until) for value, born, until in self._lifetimes()}
        for value, (born, until) in lives.items():
            # A call's result takes the cells of an operand that dies there, if its spec allows.
            other = self._may_be.get(value)
            is_heir = other in lives and lives[other][1] == born + 1 and other.form == value.form
            for room in ("near", "far")[value.form != "kept" :]:
                entry = 2 if value.element == "complex" else 1
                stride = self._stride(value) if room == "near" else value.shape[1]
                size = -(-value.shape[0] * stride * entry // 4) * 4
                taken[room], start = sorted(x for x in taken[room] if x[2] >= born), 0
                for other_start, other_end, _ in taken[room]:
                    if start + size > other_start:
                        start = max(start, other_end)
                if other and is_heir and other.cells.room == room:
                    start = other.cells.start
                if start + size <= most_near:
                    break
            taken[room].append((start, start + size, until))
            value.cells = Cells(room, start, stride)
            self.sizes[room] = max(self.sizes[room], start + size)

    def _stride(self, value: Value) -> int:
        """An odd number of entries, or of 16-byte vectors, avoids bank conflicts."""
        rows, columns = value.shape
        per_vector = 4 * rows * columns // self.words(value)
        if rows == 1 or columns % per_vector:
            return columns | (rows > 1)
        return (columns // per_vector | 1) * per_vector

    def _lifetimes(self) -> Iterator[tuple[Value, int, int]]:
        """Of values in cells. Step n reads at time 3n, writes at 3n + 1, and may end loops."""
        times: dict[Step, int] = {step: 3 * n for n, step in enumerate(self.steps.all)}
        ends = {loop: times[[loop, *flattened(loop.body)][-1]] + 2 for loop in self._loops}
        born, until = dict[Value, int](), dict[Value, int]()

        def read(values: list[Value], time: int, loops: tuple[LoopStep, ...]) -> None:
            waiting, seen = list(values), set()
            while waiting:
                if (value := waiting.pop()) not in seen:
                    seen.add(value)
                    waiting += value.sources if value.form == "lazy" else []
                    outer = loops[len(value.loops) :][:1]
                    until[value] = max(until.get(value, 0), time, *map(ends.__getitem__, outer))

        for step, time in times.items():
            if isinstance(step, LoopStep):
                born |= dict.fromkeys(step.made, time)
                read(step.first, time, step.loops)
                read(step.outputs + step.made, ends[step], (*step.loops, step))
            elif isinstance(step, CallStep):
                born |= dict.fromkeys(step.results, time)
                read(step.sources + step.results, time + 1, step.loops)
            elif step.form != "lazy" and step.kind != "input":
                born[step] = time + (step.form == "kept")
                read([] if step.kind == "state" else step.sources, time, step.loops)
        read(self.steps.outputs, 3 * len(times), ())
        for value, time in born.items():
            if value.form in ("kept", "streamed"):
                yield value, time, max(until.get(value, 0), time)

    def _suits_simd(self) -> bool:
        values = self._values + [x for call in self.calls for x in call.results + call.sources]
        words = sum(self.words(x) for x in values if x.form in ("held", "kept"))
        words += sum(self.words(x) for call in self.calls for x in call.results + call.sources)
        if 4 * words > _STACK_BYTES:
            raise TooLargeError("its values do not fit on a CPU's stack")
        reals = 64 // (1 if self.is_single else 2) * words, 64 * self.sizes["far"]
        fits = reals[0] <= _PACKED_STACK_BYTES and reals[1] <= _PACKED_HEAP_BYTES
        return fits and all(call.callees["cpu"].knobs[0] for call in self.calls)
