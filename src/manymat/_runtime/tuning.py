"""Finds the user's tuning tables, and turns their rows into the runtime's and back.

The generator reads and checks them. It is slow to import, so that waits until there is a table.
"""

from __future__ import annotations

import functools
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from manymat._errors import BackendError
from manymat._runtime.description import Description, Row

if TYPE_CHECKING:
    from manymat._generator import model
    from manymat._generator.tuning import Table

VARIABLE = "MANYMAT_TUNING"


def location() -> Path:
    """A table, or a folder of them."""
    if chosen := os.environ.get(VARIABLE):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_config_path("manymat") / "tuning"


def table_name(routine: Description) -> str:
    package = _package_of(routine)
    is_built_in = package == Path(sys.modules["manymat._generated"].__path__[0])
    return routine.name if is_built_in else f"{package.name}.{routine.name}"


def _package_of(routine: Description) -> Path:
    return Path(routine.binding).parent.parent


def rows_in(table: Table, routine: Description) -> tuple[model.Row, ...]:
    """This also looks for misspellings of the names of the other routines in its package."""
    name = table_name(routine)
    kernels = (_package_of(routine) / "kernels").glob("*.hip")
    table.require_names((file.stem for file in kernels), name.rpartition(".")[0])
    return table.rows(name, choices_of(routine))


def rows_for(routine: Description, target: str) -> tuple[Row, ...]:
    """The user's rows and then the package's, for a target such as cpu or gfx90a:xnack-."""
    plain = plain_target(target)
    return _users_rows(routine, plain) + routine.tuned_rows(plain)


def plain_target(target: str) -> str:
    return target.partition(":")[0]


@functools.cache
def _tables() -> list[Table]:
    source = location()
    if not os.path.exists(source) and os.environ.get(VARIABLE):
        raise BackendError(f"{VARIABLE} names {source}, which does not exist")
    if not os.path.isfile(source) and not any(source.glob("*.[yY]*")):
        return []
    from manymat._generator.tuning import tables_in

    return tables_in(source)


@functools.cache
def _users_rows(routine: Description, target: str) -> tuple[Row, ...]:
    from manymat._generator.errors import GeneratorError

    try:
        return tuple(
            runtime_row(row)
            for table in _tables()
            if target in table.targets
            for row in rows_in(table, routine)
        )
    except GeneratorError as error:
        raise BackendError(f"manymat cannot use a tuning table. {error}") from None


@functools.cache
def choices_of(routine: Description) -> model.Choices:
    """What the routine's spec lets a row choose from."""
    from manymat._generator import model

    kernels = {
        name: model.Kernel(
            name=name,
            launch_bounds=kernel.launch_bounds,
            dims={dim: model.Span(*span) for dim, span in kernel.dims.items()},
            ties=kernel.ties,
            special=kernel.special,
            crew=kernel.crew,
            thread_each=kernel.thread_each,
            up_to=kernel.up_to,
            knobs=kernel.knobs,
        )
        for name, kernel in routine.kernels.items()
    }
    return model.Choices(routine.name, routine.dtypes, routine.dims, kernels)


def runtime_row(row: model.Row) -> Row:
    sizes = {dim: (span.first, span.last) for dim, span in row.sizes.items()}
    return Row(row.kernel.name, tuple(row.knobs.values()), sizes, row.dtypes, row.layout)


def model_row(row: Row, kind: str, choices: model.Choices) -> model.Row:
    from manymat._generator import model

    return model.Row(
        choices.kernels[row.kernel],
        row.dtypes or choices.dtypes,
        {dim: model.Span(*span) for dim, span in row.sizes.items()},
        dict(zip(model.KNOBS[kind], row.knobs, strict=True)),
        row.layout,
    )
