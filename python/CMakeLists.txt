# The native half of the Python package. packaging/stage.py makes an importable package of it.

set(Python_FIND_VIRTUALENV STANDARD)
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.SABIModule)
find_path(BERGY_NANOBIND src/nb_combined.cpp HINTS ${Python_SITELIB}/nanobind REQUIRED)
set(BERGY_OLDER_PYTHON_HEADERS "" CACHE PATH "The headers of Python 3.10 or 3.11, for bergy_python_older")

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)

# bergy_python_module(TARGET HEADERS [DEFINITION...]) builds TARGET.so for the Python of those headers.
# nanobind's own CMake functions serve only one Python in a build.
function(bergy_python_module target headers)
  add_library(${target}_nanobind STATIC EXCLUDE_FROM_ALL ${BERGY_NANOBIND}/src/nb_combined.cpp)
  target_include_directories(${target}_nanobind SYSTEM
    PUBLIC ${headers} ${BERGY_NANOBIND}/include PRIVATE ${BERGY_NANOBIND}/ext/robin_map/include)
  # Without a domain, nanobind shares its state with other packages, whose C++ runtime is not ours.
  target_compile_definitions(${target}_nanobind PUBLIC NB_DOMAIN=bergy ${ARGN})
  target_compile_options(${target}_nanobind PRIVATE -fno-strict-aliasing)

  add_library(${target} MODULE ${sources})
  bergy_compile_in_groups(${target} ${sources})
  target_include_directories(${target} PRIVATE .)
  target_link_libraries(${target} PRIVATE
    bergy_driver $<COMPILE_ONLY:bergy_adbc> Arrow::arrow_shared bergy_options ${target}_nanobind)
  target_compile_definitions(${target} PRIVATE BERGY_VERSION="${PROJECT_VERSION}")
  target_precompile_headers(${target} PRIVATE <nanobind/nanobind.h> ${BERGY_PCH_standard})
  bergy_export_only(${target} ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} ${target}_nanobind PROPERTIES CXX_VISIBILITY_PRESET hidden PREFIX "")
endfunction()

# The stable ABI serves Python 3.12 and all later ones.
bergy_python_module(bergy_python "${Python_INCLUDE_DIRS}" Py_LIMITED_API=0x030C0000)

if(BERGY_OLDER_PYTHON_HEADERS)
  bergy_python_module(bergy_python_older ${BERGY_OLDER_PYTHON_HEADERS})
  set_target_properties(bergy_python_older PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
endif()
