find_package(Python3 3.12 REQUIRED COMPONENTS Interpreter)

# Runs the current folder's test_*.py, which drive the program and need only Python's standard library.
function(bergy_python_tests name)
  add_test(NAME ${name} COMMAND Python3::Interpreter -m unittest WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(variables BERGY_PROGRAM=$<TARGET_FILE:bergy> PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support)
  # A sanitizer reserves terabytes of addresses, and is many times slower.
  if(NOT CMAKE_BUILD_TYPE STREQUAL Release)
    list(APPEND variables BERGY_UNCAPPED=1)
  endif()
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${variables}" TIMEOUT 1500)
endfunction()
