"""Fits a decay, A exp(-t / T), in each pixel of a stack of noisy images, as in an MRI T2 map.

Each pixel weights its samples by their strength, so each has a least-squares problem of its own.
"""

from __future__ import annotations

import argparse
import sys

import numpy as np
from matplotlib.figure import Figure

import manymat

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("-o", "--output", default="pixel-fit.png")
output = parser.parse_args().output

rng, times = np.random.default_rng(0), np.linspace(10, 80, 8)  # milliseconds
y, x = np.mgrid[-1:1:256j, -1:1:256j]
true = 60 + 25 * (np.hypot(x, y) < 0.8) + 55 * (np.hypot(x - 0.3, y + 0.2) < 0.25)
true = true - 40 * (np.hypot((x + 0.35) / 0.6, y - 0.15) < 0.35)
amplitude = 1 + 0.3 * x * y
signal = amplitude[..., None] * np.exp(-times / true[..., None])
signal += rng.normal(0, 0.01, signal.shape)

# log(signal) = log(A) - t / T, and a sample's logarithm is as certain as the sample is large.
design = signal[..., None] * np.column_stack([np.ones_like(times), -times])
fit, *_ = manymat.lstsq(design, (signal * np.log(signal))[..., None])
found = 1 / fit[..., 1, 0]

figure = Figure(figsize=(9, 3), layout="constrained")
panels = {"One image of 8": signal[..., 3], "Fitted T (ms)": found, "Error (ms)": found - true}
for axes, (title, image) in zip(figure.subplots(1, 3), panels.items(), strict=True):
    figure.colorbar(axes.imshow(image), shrink=0.8)
    axes.set(title=title, xticks=[], yticks=[])
figure.savefig(output, dpi=70)

pixels = [tuple(pixel) for pixel in rng.integers(256, size=(200, 2))]
numpys = [-1 / np.polyfit(times, np.log(signal[p]), 1, w=signal[p])[0] for p in pixels]
error = abs(np.array([found[p] for p in pixels]) / numpys - 1).max()
print(f"Wrote {output}; largest difference from numpy.polyfit in 200 pixels {error:.1e}")
print("The results agree." if error < 1e-12 else "THE RESULTS DO NOT AGREE.")
sys.exit(int(not error < 1e-12))
