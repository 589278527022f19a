"""Errors that say where a file is wrong and what to do about it."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from pathlib import Path

MAX_SHOWN = 600


class GeneratorError(Exception):
    """A fault in the generator's input, to be shown without a traceback."""


class LineError(GeneratorError):
    def __init__(self, path: Path, line: int, cause: str, fix: str) -> None:
        super().__init__(f"{_visible(str(path))}:{line}: {_brief(cause)}\n  fix: {_brief(fix)}")


class BadValueError(ValueError):
    """A fault found where the file and line are not known."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause)
        self.cause, self.fix = cause, fix


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` may be a misspelling of, in any letter case."""
    folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold(), folded, n=1)
    return folded[close[0]] if close else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """The likely fix for a word that is not among the choices."""
    choices = list(choices)
    if close := closest(word, choices):
        return f"did you mean '{close}'?"
    return f"use one of: {', '.join(choices)}" if choices else "remove it"


def _visible(text: str) -> str:
    """With escapes for what a terminal would hide or obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _brief(text: str) -> str:
    # Only quoted input is ever this long, and the words around it matter more.
    half = MAX_SHOWN // 2
    return _visible(text if len(text) <= MAX_SHOWN else f"{text[:half]} ... {text[-half:]}")
