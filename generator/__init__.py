"""Turns specs into kernels, launchers and bindings: load, validate, render, write.

It knows no routine by name, and imports nothing else of manymat.
"""
