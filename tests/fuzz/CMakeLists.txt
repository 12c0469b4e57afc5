file(GLOB fuzzers CONFIGURE_DEPENDS *.cc)
list(FILTER fuzzers EXCLUDE REGEX "/(libfuzzer_hooks|replay_test)\\.cc$")

if(NOT BERGY_FUZZ)
  add_executable(fuzz_tests ${fuzzers} replay_test.cc)
  set_target_properties(fuzz_tests PROPERTIES UNITY_BUILD ${BERGY_GROUPED} UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(fuzz_tests PRIVATE ..)
  find_package(GTest REQUIRED)
  target_link_libraries(fuzz_tests PRIVATE bergy_api bergy_ingest bergy_server bergy_sql bergy_options GTest::gtest_main)
  target_compile_options(fuzz_tests PRIVATE -O0)
  add_test(NAME fuzz COMMAND fuzz_tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(fuzz PROPERTIES TIMEOUT 600)

  # For the linter.
  add_library(libfuzzer_hooks OBJECT EXCLUDE_FROM_ALL libfuzzer_hooks.cc)
  target_include_directories(libfuzzer_hooks PRIVATE ..)
  return()
endif()

# The layers would take many times as long to compile as the parsers in them.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB_RECURSE parsers CONFIGURE_DEPENDS ${src}/base/*.cc ${src}/format/*.cc ${src}/sql/dialect/*.cc)
foreach(name
    catalog/rest/protocol data/arrow/status data/arrow/types data/read/avro_reader data/read/file_reader ingest/cell
    ingest/text/csv_tokenizer server/http/exchange server/routes/new_table
    catalog/rest/view_updates table/commit/updates/known_layouts table/commit/updates/metadata_update
    table/commit/conflicts/required_fields table/commit/updates/requirement table/identifier table/view_versions)
  list(APPEND parsers ${src}/${name}.cc)
endforeach()

add_library(fuzzed_parsers OBJECT ${parsers})
bergy_compile_in_groups(fuzzed_parsers ${parsers})
target_include_directories(fuzzed_parsers PUBLIC ${src} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(fuzzed_parsers PRIVATE BERGY_VERSION="${PROJECT_VERSION}")
target_compile_options(fuzzed_parsers PRIVATE -O1 -fsanitize=fuzzer-no-link -ffunction-sections)
target_link_libraries(fuzzed_parsers PUBLIC simdjson::simdjson libdeflate::libdeflate_shared zstd::libzstd_shared
  Snappy::snappy OpenSSL::Crypto roaring::roaring Arrow::arrow_shared Parquet::parquet_shared)

add_executable(bergy_fuzzer ${fuzzers} libfuzzer_hooks.cc)
set_target_properties(bergy_fuzzer PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(bergy_fuzzer PRIVATE ..)
target_link_libraries(bergy_fuzzer PRIVATE fuzzed_parsers)
# Dropping the functions that no fuzzer calls also drops their need for the other sources.
target_link_options(bergy_fuzzer PRIVATE -fsanitize=fuzzer LINKER:--gc-sections)
