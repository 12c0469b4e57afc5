# Small programs that the benchmark harness drives.
add_custom_target(bench_drivers)

function(bergy_bench_driver name layer)
  add_executable(bench_${name} drivers/${name}.cc)
  target_link_libraries(bench_${name} PRIVATE bergy_${layer} bergy_options)
  add_dependencies(bench_drivers bench_${name})
endfunction()

bergy_bench_driver(metadata api)
bergy_bench_driver(commit api)
bergy_bench_driver(scan api)
bergy_bench_driver(upsert api)
bergy_bench_driver(http_load cloud)
if(BERGY_PROGRAM)
  bergy_bench_driver(session sql)
endif()
