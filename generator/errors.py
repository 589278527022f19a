"""Errors that tell a maintainer where a spec is wrong and what to do about it."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from pathlib import Path


class GeneratorError(Exception):
    """A fault in the generator's input, to be shown without a traceback."""


class SpecError(GeneratorError):
    def __init__(self, path: Path, line: int, cause: str, fix: str) -> None:
        super().__init__(f"{path}:{line}: {cause}\n  fix: {fix}")


class BadValueError(ValueError):
    """A fault found where the file and line are not known."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause)
        self.cause, self.fix = cause, fix


def suggest(word: str, choices: Iterable[str]) -> str:
    """The likely fix for a word that is not among the choices."""
    choices = list(choices)
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"did you mean '{close[0]}'?"
    return f"use one of: {', '.join(choices)}" if choices else "remove it"
