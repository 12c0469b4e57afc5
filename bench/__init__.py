"""Measures bergy against its peers. Every figure is a ratio of two sides that ran by turns on the same data."""

import peers  # noqa: F401 - It must load before PyArrow.
