find_package(Threads REQUIRED)
find_package(simdjson REQUIRED)
find_package(libdeflate REQUIRED)
find_package(zstd REQUIRED)
find_package(Snappy REQUIRED)
find_package(roaring REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Arrow REQUIRED)
find_package(ArrowCompute REQUIRED)
find_package(Parquet REQUIRED)

if(NOT TARGET SQLite3::SQLite3)  # Its name before CMake 4.3.
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
endif()

# ORC's own package file asks for the development files of everything that it was built with.
find_library(BERGY_ORC_LIBRARY orc REQUIRED)
find_path(BERGY_ORC_INCLUDE orc/OrcFile.hh REQUIRED)
add_library(bergy_orc INTERFACE)
target_include_directories(bergy_orc SYSTEM INTERFACE ${BERGY_ORC_INCLUDE})
target_link_libraries(bergy_orc INTERFACE ${BERGY_ORC_LIBRARY})

if(BERGY_PROGRAM)
  find_package(CLI11 REQUIRED)
  find_library(BERGY_LIBEDIT edit REQUIRED)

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
