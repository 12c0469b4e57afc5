# Each folder of src/ is a static library that sees only the headers of the layers that it uses.

add_library(bergy_options INTERFACE)
target_compile_options(bergy_options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition $<$<BOOL:${BERGY_WERROR}>:-Werror>)

set(BERGY_PCH_standard <algorithm> <format> <functional> <map> <memory> <mutex> <optional> <span> <string>
  <unordered_map> <variant> <vector>)
set(BERGY_PCH_arrow ${BERGY_PCH_standard} <arrow/api.h> <arrow/compute/api.h>)
set(BERGY_PCH_duckdb ${BERGY_PCH_standard} <arrow/record_batch.h> <duckdb.hpp>
  <duckdb/catalog/catalog_entry/table_catalog_entry.hpp> <duckdb/execution/physical_plan_generator.hpp>
  <duckdb/main/attached_database.hpp> <duckdb/planner/binder.hpp>)

# bergy_layer(NAME [USES layer...] [EXPOSES library...] [LINKS library...] PCH standard|arrow|duckdb)
# EXPOSES names libraries whose headers appear in the layer's headers; LINKS, those that do not.
function(bergy_layer name)
  cmake_parse_arguments(ARG "" "PCH" "USES;EXPOSES;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  if(NOT sources)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cc CONTENT "")
    set(sources ${PROJECT_BINARY_DIR}/empty.cc)
  endif()
  add_library(bergy_${name} STATIC ${sources})

  # A folder with one link in it puts "name/x.h" on the include path without the rest of src/.
  set(headers ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${headers}/${name} SYMBOLIC)
  target_include_directories(bergy_${name} PUBLIC ${headers} ${PROJECT_SOURCE_DIR}/include)

  list(TRANSFORM ARG_USES PREPEND bergy_)
  target_link_libraries(bergy_${name} PUBLIC ${ARG_USES} ${ARG_EXPOSES} PRIVATE ${ARG_LINKS} bergy_options)
  target_compile_definitions(bergy_${name} PRIVATE BERGY_VERSION="${PROJECT_VERSION}")
  target_precompile_headers(bergy_${name} PRIVATE ${BERGY_PCH_${ARG_PCH}})
  set_target_properties(bergy_${name} PROPERTIES OPTIMIZE_DEPENDENCIES ON)
endfunction()
