"""The `manymat` command."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from manymat._bench.operations import OPERATIONS
from manymat._errors import BackendError

_OPERATIONS = tuple(OPERATIONS)
_DTYPES = ("float32", "float64", "complex64", "complex128")
_PEERS = ("cublas", "torch", "cupy", "jax", "numpy")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    from manymat._bench.run import Settings, bench

    settings = Settings(
        options.device,
        options.operations,
        options.dtypes,
        options.n,
        options.peers,
        options.mib,
        options.single,
    )
    try:
        return 0 if bench(settings, options.output) else 1
    except (BackendError, OSError) as error:
        print(f"manymat: {error}", file=sys.stderr)
        return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "manymat", description="Linear algebra on many small matrices."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    bench = commands.add_parser(
        "bench",
        help="time manymat beside its peers and the memory floor",
        description="Time manymat beside its peers and the memory floor. "
        "Exits with 1 if a result of manymat's is wrong.",
    )
    bench.add_argument("--device", choices=("gpu", "cpu"), help="default: the GPU, if there is one")
    bench.add_argument("--operations", nargs="+", choices=_OPERATIONS, default=_OPERATIONS)
    bench.add_argument("--dtypes", nargs="+", choices=_DTYPES, default=_DTYPES[:2])
    bench.add_argument(
        "-n",
        nargs="+",
        type=_positive,
        help="matrix orders; default: 2 to 256, or 32 for eigh and svd",
    )
    bench.add_argument("--peers", nargs="*", choices=_PEERS, default=_PEERS)
    bench.add_argument(
        "--mib", type=_positive, help="size of the input; default: 256, or 32 for eigh and svd"
    )
    bench.add_argument("--single", action="store_true", help="time one matrix, not a batch")
    bench.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("manymat-bench"),
        metavar="STEM",
        help="write STEM.csv and STEM.png; default: manymat-bench",
    )
    return parser


def _positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)
