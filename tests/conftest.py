"""Fixtures: `device` is each back end in turn, and `forced` is one kernel instance on one of them.

With `--library`, `forced` goes through that build of the C library instead.

Mark a test that takes `forced` with `@pytest.mark.routines("getrf", ...)`.
"""

import os

import hypothesis
import pytest

pytest.register_assert_rewrite("support")

from manymat._backends import cxx  # noqa: E402
from manymat._runtime import tuning  # noqa: E402
from support import c_library, devices, routines, sanitizers, toolchains  # noqa: E402
from support.forced import Forced, ThroughC  # noqa: E402

os.environ.setdefault("MANYMAT_CACHE_DIR", str(toolchains.TEST_CACHE))
# For the workers, which have a core each: pools of BLAS threads would only fight over them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Not the tables of whoever runs the tests: this folder has none.
os.environ["MANYMAT_TUNING"] = str(toolchains.ROOT / "tests" / "support")

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--sweep", action="store_true", help="every DIM, not a sample")
    parser.addoption("--every-target", action="store_true", help="compile for more of the GPUs")
    parser.addoption("--examples", type=int, default=2, help="random calls of each kernel")
    parser.addoption("--sanitize", action="store_true", help="for a run under a sanitizer")
    parser.addoption("--devices", default=",".join(devices.NAMES), help="default: %(default)s")
    parser.addoption("--library", help="the folder of a C library; default: build a small one")


def pytest_configure(config):
    config.addinivalue_line("markers", "routines(*names, kernels): what `forced` runs")
    config.addinivalue_line("markers", "devices(*names): where a test runs, if not everywhere")
    config.addinivalue_line("markers", "slow: compiles too much for a plain `make test`")
    if unknown := set(config.getoption("devices").split(",")) - set(devices.NAMES):
        raise pytest.UsageError(f"--devices takes {', '.join(devices.NAMES)}, not {unknown}")
    if not any(map(config.getoption, ("every_target", "sweep", "library"))):
        cxx.OPTIMISED = ("-O2", *cxx.OPTIMISED[1:])  # compiles in half the time
    if config.getoption("sanitize") and not config.getoption("numprocesses"):
        sanitizers.switch_on(config.getoption("devices"))  # not in what only starts the workers


def pytest_runtest_setup(item):
    option = item.config.getoption
    if item.get_closest_marker("slow") and not (option("every_target") or option("sweep")):
        pytest.skip("needs --every-target")


def pytest_generate_tests(metafunc):
    names = metafunc.config.getoption("devices").split(",")
    if marker := metafunc.definition.get_closest_marker("devices"):
        names = [name for name in names if name in marker.args]
    if "forced" in metafunc.fixturenames and (folder := metafunc.config.getoption("library")):
        choices = _choices_in(metafunc, c_library.open_library(folder))
        metafunc.parametrize("choice", choices, ids=str)
    elif "forced" in metafunc.fixturenames:
        cases = [(name, choice) for name in names for choice in _choices(metafunc, name)]
        cases = [
            pytest.param(name, c, id=f"{name}-{c}", marks=_marks(metafunc, name, c))
            for name, c in cases
        ]
        metafunc.fixturenames.append("device")
        metafunc.parametrize(("device", "choice"), cases, indirect=["device"])
    elif "device" in metafunc.fixturenames:
        metafunc.parametrize("device", names, indirect=True)


def _marks(metafunc, device, choice):
    """To keep `make test` short, three kernels in four leave their complex type to CI."""
    routine = choice.routine
    turn = list(routines.ROUTINES).index(routine.name) // 2
    turn += list(routine.kernels).index(choice.row.kernel)
    return [pytest.mark.slow] * (device != "gpu" and "complex" in choice.dtype and turn % 4 > 0)


def _choices(metafunc, device):
    marker = metafunc.definition.get_closest_marker("routines")
    target = "cpu" if device == "cpu" else "gpu"
    found = []
    for routine in map(routines.ROUTINES.get, marker.args):
        if metafunc.config.getoption("sweep"):
            found += routines.everything(routine, target)
        else:
            found += routines.share_of_sample(routine, device)
        found += routines.padded_sample(routine, device)
    if kernels := marker.kwargs.get("kernels"):
        found = [choice for choice in found if choice.row.kernel in kernels]
    return found[:1] if device == "gpu" and devices.why_no_gpu() else found


def _choices_in(metafunc, library):
    marker, sweep = (
        metafunc.definition.get_closest_marker("routines"),
        metafunc.config.getoption("sweep"),
    )
    return [
        choice
        for routine in map(routines.ROUTINES.get, marker.args)
        for choice in routines.everything(routine, library.target, every_order=sweep)
        if choice.row.kernel in marker.kwargs.get("kernels", routine.kernels)
        and library.has(routine.name, choice.dtype)
    ]


@pytest.fixture(autouse=True)
def _quick_compilations(request, monkeypatch):
    """Fused functions compile much, and their tests are of what lies round the algorithms."""
    is_thorough = any(map(request.config.getoption, ("sweep", "sanitize")))
    if request.path.parent.name == "fuse" and not is_thorough:
        monkeypatch.setattr(cxx, "OPTIMISED", ("-O2", *cxx.OPTIMISED[1:]))


@pytest.fixture
def tables_in(monkeypatch):
    """Call it with where manymat should look for the user's tuning tables."""

    def forget():
        tuning._tables.cache_clear()
        tuning._users_rows.cache_clear()
        devices.forget_plans()

    yield lambda place: monkeypatch.setenv("MANYMAT_TUNING", str(place)) or forget()
    forget()


@pytest.fixture
def library(request):
    return c_library.open_library(request.config.getoption("library") or c_library.sample_folder())


@pytest.fixture
def handle(library):
    handle = library.new_handle()
    yield handle
    assert library.destroy_handle(handle) == c_library.Status.success


@pytest.fixture
def device(request):
    if request.param == "gpu" and devices.why_no_gpu():
        pytest.skip("no GPU, or no CuPy")
    with devices.open_device(request.param).active() as device:
        yield device


@pytest.fixture
def forced(request, choice):
    get = request.getfixturevalue
    if request.config.getoption("library"):
        return ThroughC(get("library"), get("handle"), choice)
    return Forced(get("device"), choice)
