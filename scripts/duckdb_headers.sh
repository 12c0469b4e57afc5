#!/usr/bin/env bash
# Puts DuckDB's headers into the environment at $1. conda-forge ships the library without them,
# so they come from DuckDB's source release of the same version on PyPI.
set -euo pipefail

prefix=$1
version=1.5.1
sha256=b370d1620a34a4538ef66524fcee9de8171fa263c701036a92bc0b4c1f2f9c6d

download=$(mktemp -d)
trap 'rm -rf "$download"' EXIT
echo "duckdb==$version --hash=sha256:$sha256" >"$download/requirements.txt"
PATH=$prefix/bin:$PATH "$prefix/bin/python" -m pip download --quiet --no-deps --no-binary duckdb \
  --require-hashes --requirement "$download/requirements.txt" --dest "$download"

mkdir -p "$prefix/include/duckdb-source"
tar --extract --gzip --file "$download/duckdb-$version.tar.gz" --directory "$prefix/include/duckdb-source" \
  --strip-components=3 --wildcards "duckdb-$version/external/duckdb/*.h" "duckdb-$version/external/duckdb/*.hpp" \
  "duckdb-$version/external/duckdb/*.tcc"
