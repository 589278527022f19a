"""Version 1 of what a generated binding imports. docs/own-routines.md describes it."""

from manymat._runtime import Array, Kernel, Operand, Routine, Row

__all__ = ["Array", "Kernel", "Operand", "Routine", "Row"]
