cmake_minimum_required(VERSION 3.27)
project(bergy VERSION 0.2.0 LANGUAGES CXX)

option(BERGY_PROGRAM "Build the SQL layer and the bergy program, which need DuckDB" ON)
option(BERGY_PYTHON "Build the Python module, which needs the SQL layer and nanobind" ON)
option(BERGY_TESTS "Build the tests and the benchmark drivers" ON)
option(BERGY_FUZZ "Build the fuzzer, which needs clang, in place of the replay of its inputs" OFF)
option(BERGY_GROUPED "Compile several files as one unit, which shortens a full build" ON)
option(BERGY_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)
include(cmake/Metastore.cmake)

bergy_precompile(standard)
bergy_precompile(arrow Arrow::arrow_shared)

bergy_layer(base PCH standard EXPOSES Threads::Threads
  LINKS simdjson::simdjson libdeflate::libdeflate_shared zstd::libzstd_shared Snappy::snappy bergy_lz4 OpenSSL::Crypto
    $<COMPILE_ONLY:Arrow::arrow_shared>) # For its copy of xxHash.
bergy_layer(format USES base PCH standard LINKS simdjson::simdjson EXPOSES roaring::roaring)
bergy_layer(storage USES base PCH standard)
bergy_layer(cloud USES storage PCH standard
  LINKS CURL::libcurl OpenSSL::Crypto bergy_jwt bergy_aws Azure::azure-storage-blobs Azure::azure-identity)
bergy_layer(table USES format storage PCH standard LINKS OpenSSL::Crypto)
bergy_layer(catalog USES table cloud PCH standard
  LINKS SQLite3::SQLite3 PostgreSQL::PostgreSQL yaml-cpp::yaml-cpp OpenSSL::Crypto bergy_metastore)
bergy_layer(data USES table PCH arrow LINKS bergy_orc
  EXPOSES Arrow::arrow_shared ArrowCompute::arrow_compute_shared Parquet::parquet_shared)
bergy_layer(rows USES data PCH arrow)
bergy_layer(maintain USES catalog rows PCH arrow)
bergy_layer(api USES maintain PCH arrow)

# What a front end uses: the public headers, Arrow, and `base`, which has no rule about tables.
# It links the other layers, but has no include path to them.
add_library(bergy_door INTERFACE)
target_link_libraries(bergy_door INTERFACE
  bergy_base $<LINK_ONLY:bergy_api> Arrow::arrow_shared ArrowCompute::arrow_compute_shared)

bergy_layer(ingest USES door PCH arrow LINKS simdjson::simdjson bergy_iconv bergy_zip bergy_expat bergy_utf8proc)
bergy_layer(sync USES door PCH arrow LINKS $<LINK_ONLY:bergy_ingest> PostgreSQL::PostgreSQL bergy_rdkafka)

# What a C++ program links: the public headers alone.
add_library(bergy_library INTERFACE)
add_library(bergy::bergy ALIAS bergy_library)
target_include_directories(bergy_library INTERFACE include)
target_compile_features(bergy_library INTERFACE cxx_std_20)
target_link_libraries(bergy_library INTERFACE $<LINK_ONLY:bergy_sync>)

if(BERGY_PROGRAM)
  bergy_precompile(duckdb bergy_duckdb Arrow::arrow_shared)
  bergy_layer(sql USES door PCH duckdb EXPOSES bergy_duckdb
    LINKS $<LINK_ONLY:bergy_ingest> bergy_icu OpenSSL::Crypto libdeflate::libdeflate_shared)
  # DuckDB's Parquet reader must see its own copy of Thrift, not the one beside Arrow.
  target_include_directories(bergy_sql SYSTEM BEFORE PRIVATE ${BERGY_DUCKDB_SOURCE}/third_party/thrift)
  bergy_layer(adbc USES sql PCH standard LINKS bergy_adbc_header ${CMAKE_DL_LIBS})
  include(cmake/ExplorerAssets.cmake)
  bergy_layer(server USES door PCH standard LINKS bergy_api bergy_httplib OpenSSL::SSL OpenSSL::Crypto)
  target_include_directories(bergy_server SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
  bergy_layer(cli USES sql server PCH standard LINKS bergy_library CLI11::CLI11 ${BERGY_LIBEDIT})
  add_executable(bergy src/cli/main.cc)
  target_link_libraries(bergy PRIVATE bergy_cli bergy_options)
  target_link_options(bergy PRIVATE LINKER:--export-dynamic-symbol=bergy_curl_easy_*)
endif()

if(BERGY_PROGRAM AND BERGY_PYTHON)
  add_subdirectory(python)
endif()

include(cmake/Install.cmake)

if(BERGY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  # For the linter. The tests of the packages build it as a user does.
  add_executable(customer_orders EXCLUDE_FROM_ALL examples/cpp/customer_orders.cc)
  target_link_libraries(customer_orders PRIVATE bergy::bergy bergy_options)
  add_executable(small_engine EXCLUDE_FROM_ALL examples/cpp/engine/main.cc)
  target_link_libraries(small_engine PRIVATE bergy::bergy bergy_options)
endif()

if(BERGY_TESTS AND BERGY_PROGRAM)
  include(cmake/PythonTests.cmake)
  add_subdirectory(tests/compatibility)
  add_subdirectory(tests/differential)
  add_subdirectory(tests/limits)
  add_subdirectory(tests/safeguards)
  add_subdirectory(tests/threads)
endif()

if(BERGY_FUZZ OR (BERGY_TESTS AND BERGY_PROGRAM))
  add_subdirectory(tests/fuzz)
endif()
