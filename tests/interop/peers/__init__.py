"""bergy and the other Iceberg implementations, each behind a small interface, for tests and benchmarks."""

# First, so that the environment's C++ runtime is loaded before a wheel can pull in the machine's older one.
import sqlite3  # noqa: F401
