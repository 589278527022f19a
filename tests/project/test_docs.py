import pytest

from support.pages import run_examples


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/usage.md",
        "docs/more-functions.md",
        pytest.param("docs/fuse.md", marks=pytest.mark.slow),
    ],
)
def test_examples_run(page):
    run_examples(page)
