bergy_python_tests(threads)

# A sanitizer must be loaded first, and changes what is measured.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  add_library(many_cores MODULE many_cores.cc)
  set_property(TEST threads APPEND PROPERTY ENVIRONMENT BERGY_MANY_CORES=$<TARGET_FILE:many_cores>)
endif()
