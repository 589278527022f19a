import re

import numpy
import pytest

import manymat
from support.toolchains import ROOT


@pytest.mark.parametrize("page", ["README.md", "docs/usage.md"])
def test_examples_run(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    for block in blocks:
        exec(block, {"manymat": manymat, "numpy": numpy})
