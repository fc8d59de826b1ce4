"""Runs the CUDA path without a GPU: the real kernel sources, and a strict stand-in for CuPy."""
