# Each .cc file here is a small program that the benchmark harness drives.
add_custom_target(bench_drivers)
file(GLOB drivers CONFIGURE_DEPENDS *.cc)
foreach(source ${drivers})
  cmake_path(GET source STEM name)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE bergy_api bergy_options)
  add_dependencies(bench_drivers bench_${name})
endforeach()
