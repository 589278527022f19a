"""Time manymat beside its peers and the memory floor."""

from __future__ import annotations

import argparse
from pathlib import Path

from manymat._commands.choices import DTYPES, positive
from manymat._linalg.calls import PUBLIC_CALLS

_OPERATIONS = tuple(sorted(PUBLIC_CALLS))
_PEERS = ("cublas", "torch", "cupy", "jax", "numpy")


def _matrix(text: str) -> tuple[int, int]:
    rows, is_shape, columns = text.partition("x")
    return positive(rows), positive(columns if is_shape else rows)


def _columns(text: str) -> int | None:
    return None if text == "n" else positive(text)


def describe(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits with 1 if a result of manymat's is wrong."
    parser.add_argument(
        "--device", choices=("gpu", "cpu"), help="default: the GPU, if there is one"
    )
    parser.add_argument("--operations", nargs="+", choices=_OPERATIONS, default=_OPERATIONS)
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=DTYPES[:2])
    parser.add_argument(
        "-n",
        nargs="+",
        type=_matrix,
        help="orders, or shapes such as 64x7; default: 2 to 256, or 32 for eigenvalues and the "
        "SVD, and some tall shapes",
    )
    parser.add_argument(
        "--nrhs",
        nargs="+",
        type=_columns,
        default=(1, None),
        help="right-hand sides, or columns of a product; n stands for the order; default: 1 n",
    )
    parser.add_argument("--peers", nargs="*", choices=_PEERS, default=_PEERS)
    parser.add_argument(
        "--mib", type=positive, help="size of the input; default: 256, or 32 for those"
    )
    parser.add_argument("--single", action="store_true", help="time one matrix, not a batch")
    parser.add_argument(
        "--layouts", action="store_true", help="also time column-major and batch-last input"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("manymat-bench"),
        metavar="STEM",
        help="write STEM.csv and STEM.png; default: manymat-bench",
    )


def run(options: argparse.Namespace) -> int:
    from manymat._bench.run import Settings, bench

    settings = Settings(
        options.device,
        options.operations,
        options.dtypes,
        options.n,
        options.nrhs,
        options.peers,
        options.mib,
        options.single,
        options.layouts,
    )
    return 0 if bench(settings, options.output) else 1
