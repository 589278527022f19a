import pytest

from support import c_library


def pytest_generate_tests(metafunc):
    if "name" in metafunc.fixturenames:
        sample = c_library.SAMPLE[0].removeprefix("ROUTINES=").split(",")
        every = [spec.name for spec in c_library.specs().values() if spec.c]
        metafunc.parametrize("name", every if metafunc.config.getoption("library") else sample)


@pytest.fixture
def example(library, handle):
    """Makes a valid call, of float64 unless told otherwise."""

    def make(name, dtype="float64", handle=handle, **keywords):
        return c_library.example(library, handle, name, dtype, **keywords)

    return make
