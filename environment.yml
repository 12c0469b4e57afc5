# What bergy builds with. ./dev creates it in the user's cache folder.
name: bergy
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=14.3.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - mold=2.40.4
  - libarrow=25.0.0=*cpu
  - libarrow-compute=25.0.0
  - libparquet=25.0.0
  - orc=2.3.1
  - libduckdb=1.5.1  # scripts/duckdb_headers.sh names the same version.
  - simdjson=4.6.11
  - croaring=4.7.0
  - libdeflate=1.26
  - zstd=1.5.7
  - snappy=1.2.2
  - libsqlite=3.54.1
  - libedit=3.1.20260512
  - cli11=2.7.2
  - gtest=1.18.0
  - python=3.13.16
  - pip=26.2.1
