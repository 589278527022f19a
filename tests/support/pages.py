"""Runs the code in the docs."""

import re

import numpy

import manymat

from .toolchains import ROOT


def blocks_of(page, language):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    return blocks


def run_examples(page, **names):
    for block in blocks_of(page, "python"):
        exec(block, {"manymat": manymat, "numpy": numpy, **names})
