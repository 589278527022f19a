"""The GPU back end with the real compilers, and no card."""

import zipfile

import pytest
from elftools.elf.elffile import ELFFile

from support import fake_cupy, toolchains
from support.routines import ROUTINES
from support.toolchains import without_card

TARGETS = [
    ("hiprtc5", "gfx90a:sramecc+:xnack-"),
    ("hiprtc5", "gfx1030"),
    ("hiprtc6", "gfx942:sramecc+:xnack-"),
    ("hiprtc6", "gfx1100"),
    ("nvrtc", "sm_90"),
]


@pytest.mark.parametrize("name", ROUTINES)
def test_kernels_compile(request, name):
    """A few for NVIDIA. With --every-target a twelfth, and each for one of AMD's targets."""
    number, option = list(ROUTINES).index(name), request.config.getoption
    *amd, nvidia = TARGETS
    targets = [nvidia] * (number % 24 == 0)
    if option("every_target") and name != "gelsy":  # whose long kernels are lstsq's, less a part
        targets = [amd[number % len(amd)]] + [nvidia] * (number % 12 == 0)
    if not (targets := TARGETS if option("sweep") else targets):
        pytest.skip("needs --every-target or --sweep")
    for turn, target in enumerate(targets, number // len(amd)):
        built = without_card("compile", *target, name, "all" if option("sweep") else str(turn))
        dtypes, rows = ROUTINES[name].dtypes, ROUTINES[name].dispatch["gpu"]
        dtype = dtypes[turn % len(dtypes)]
        for kernel in {row.kernel for row in rows if dtype in (row.dtypes or dtypes)}:
            assert any(f"{name}_{kernel}_" in line for line in built)


@pytest.mark.parametrize("name", ROUTINES)
def test_small_kernels_fit_waves_of_64(request, name):
    """Routines take gfx90a and gfx942, which have the same registers and LDS, in turn."""
    sweep, targets = request.config.getoption("sweep"), TARGETS[:4:2]
    if not (sweep or request.config.getoption("every_target")):
        pytest.skip("needs --every-target")
    for target in targets if sweep else [targets[list(ROUTINES).index(name) % 2]]:
        found = without_card("misfits", *target, name, "all" if sweep else "most crowded")
        assert [line for line in found if not line.endswith(" 0")] == []


@pytest.mark.parametrize("name", ROUTINES)
def test_small_kernels_fit_the_h100(request, name):
    if not request.config.getoption("sweep"):
        pytest.skip("needs --sweep")
    found = without_card("misfits", *TARGETS[-1], name, "all")
    # The iterations, which have limits, trade a few words for more blocks or a quicker first call.
    allowed = map(str, range(0, 65 if ROUTINES[name].limits else 1, 4))
    assert {line.split()[-1] for line in found} <= {*allowed}, found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "n"), [("svd", 8), ("getri", 7)], ids=["shared memory", "fewer blocks"]
)
def test_stray_spill_is_removed(name, n):
    """NVRTC 13.0 spills both of these at first, and each needs another remedy."""
    first, kept = without_card("spills", *TARGETS[-1], name, str(n))
    assert int(first) > 0
    assert int(kept) == 0


@pytest.mark.parametrize("target", TARGETS[::2], ids="-".join)
def test_loader_end_to_end(target):
    solutions, factors, has_found = without_card("solve", *target)
    assert solutions == str([[[[1.0], [1.0]]] * 2, [[[0.5], [0.5]]] * 2])
    assert factors == "[[2.0, 1.0], [0.5, 0.5]]"
    assert has_found == "True"


@pytest.mark.parametrize("target", TARGETS[:4], ids="-".join)
def test_amd_kernels_keep_subnormals(target):
    """A kernel's descriptor sets how it rounds: 3 in these two bits flushes no float32."""

    symbol, path = without_card("compile", *target, "iamax", "0")[0].split(" ", 1)
    with open(path, "rb") as file:
        elf = ELFFile(file)
        (descriptor,) = elf.get_section_by_name(".dynsym").get_symbol_by_name(f"{symbol}.kd")
        file.seek(next(elf.address_offsets(descriptor["st_value"])) + 48)
        assert int.from_bytes(file.read(4), "little") >> 16 & 3 == 3


CREWS = [name for name, r in ROUTINES.items() if any(k.crew for k in r.kernels.values())]


@pytest.mark.parametrize("name", CREWS)
@pytest.mark.slow
def test_fence_waits_for_its_write_back(request, name):
    """Or on an MI300 a block could see a task counted as finished, and then read stale data."""
    if not (name == "potrf" or CREWS.index(name) % 3 == 0 or request.config.getoption("sweep")):
        pytest.skip("needs --sweep")
    dtypes = ROUTINES[name].dtypes
    dtype = "float32" if name == "potrf" else dtypes[CREWS.index(name) % len(dtypes)]
    count, waiting = map(int, without_card("write_backs", *TARGETS[2], name, dtype))
    assert waiting == count > 0


@pytest.mark.slow
def test_fence_without_its_wait_would_be_caught():
    wait = 'asm volatile("s_waitcnt vmcnt(0)" ::: "memory");'
    found = without_card("write_backs", *TARGETS[2], "potrf", "float32", wait)
    count, waiting = map(int, found)
    assert waiting < count


def test_faked_names_are_in_the_rocm_wheel():
    with zipfile.ZipFile(toolchains.cupy_rocm_wheel()) as wheel:
        missing = [
            name
            for name, (start, text) in fake_cupy.NAMES.items()
            if not any(
                text.encode() in wheel.read(f) for f in wheel.namelist() if f.startswith(start)
            )
        ]
    assert missing == []
