"""What generated bindings run on: it checks a call, chooses a kernel and has a back end run it."""

from manymat._backends import Array
from manymat._runtime.description import Kernel, Operand, Row
from manymat._runtime.routine import Routine
from manymat._runtime.shapes import UNWANTED

__all__ = ["UNWANTED", "Array", "Kernel", "Operand", "Routine", "Row"]
