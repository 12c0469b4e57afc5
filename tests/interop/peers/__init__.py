"""bergy and the other Iceberg implementations, each behind a small interface, for tests and benchmarks."""
