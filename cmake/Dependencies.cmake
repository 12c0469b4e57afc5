find_package(Threads REQUIRED)
find_package(simdjson REQUIRED)
find_package(libdeflate REQUIRED)
find_package(zstd REQUIRED)
find_package(Snappy REQUIRED)
find_package(roaring REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(azure-storage-blobs-cpp REQUIRED)
find_package(azure-identity-cpp REQUIRED)
find_package(Arrow REQUIRED)
find_package(ArrowCompute REQUIRED)
find_package(Parquet REQUIRED)

if(NOT TARGET SQLite3::SQLite3)  # Its name before CMake 4.3.
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
endif()

# bergy_find_plain(TARGET HEADER LIBRARY...) is for a library whose own package file asks for the development
# files of everything that it was built with.
function(bergy_find_plain target header)
  add_library(${target} INTERFACE)
  find_path(${target}_INCLUDE ${header} REQUIRED)
  target_include_directories(${target} SYSTEM INTERFACE ${${target}_INCLUDE})
  foreach(library ${ARGN})
    find_library(${target}_${library} ${library} REQUIRED)
    target_link_libraries(${target} INTERFACE ${${target}_${library}})
  endforeach()
endfunction()

bergy_find_plain(bergy_jwt jwt-cpp/jwt.h)
bergy_find_plain(bergy_lz4 lz4frame.h lz4)
bergy_find_plain(bergy_orc orc/OrcFile.hh orc)
bergy_find_plain(bergy_iconv iconv.h iconv)
bergy_find_plain(bergy_zip zip.h zip)
bergy_find_plain(bergy_expat expat.h expat)
bergy_find_plain(bergy_utf8proc utf8proc.h utf8proc)
bergy_find_plain(bergy_rdkafka librdkafka/rdkafka.h rdkafka)
bergy_find_plain(bergy_thrift thrift/Thrift.h thrift)
bergy_find_plain(bergy_aws aws/core/Aws.h
  aws-cpp-sdk-s3 aws-cpp-sdk-sts aws-cpp-sdk-identity-management aws-cpp-sdk-core aws-crt-cpp aws-c-common)

if(BERGY_PROGRAM)
  find_package(CLI11 REQUIRED)
  find_library(BERGY_LIBEDIT edit REQUIRED)
  bergy_find_plain(bergy_adbc_header arrow-adbc/adbc.h)
  bergy_find_plain(bergy_icu unicode/regex.h icui18n icuuc)  # DuckDB needs it too.
  bergy_find_plain(bergy_httplib httplib.h)
  target_compile_definitions(bergy_httplib INTERFACE CPPHTTPLIB_OPENSSL_SUPPORT CPPHTTPLIB_LISTEN_BACKLOG=1024)

  # The binding uses DuckDB's internal C++ API, whose headers come only with its source.
  find_library(BERGY_DUCKDB_LIBRARY duckdb REQUIRED)
  find_path(BERGY_DUCKDB_SOURCE src/include/duckdb.hpp PATH_SUFFIXES duckdb-source REQUIRED
    DOC "DuckDB's source tree, at exactly the version of the library")
  add_library(bergy_duckdb INTERFACE)
  foreach(folder src/include extension/parquet/include third_party/concurrentqueue third_party/fmt/include
                 third_party/utf8proc/include third_party/parquet third_party/re2
                 third_party/fast_float third_party/fastpforlib third_party/yyjson/include)
    target_include_directories(bergy_duckdb SYSTEM INTERFACE ${BERGY_DUCKDB_SOURCE}/${folder})
  endforeach()
  target_link_libraries(bergy_duckdb INTERFACE ${BERGY_DUCKDB_LIBRARY})
endif()
