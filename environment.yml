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
  - libpq=18.6
  - libcurl=8.23.0
  - aws-sdk-cpp=1.11.833
  - azure-storage-blobs-cpp=12.18.0
  - azure-identity-cpp=1.13.3
  - thrift-compiler=0.22.0
  - libboost-headers=1.91.0  # For Thrift's headers.
  - yaml-cpp=0.8.0
  - cpp-httplib=0.43.2
  - libedit=3.1.20260512
  - cli11=2.7.2
  - gtest=1.18.0
  - python=3.13.16
  - pip=26.2.1
