# Small programs that the benchmark harness drives.
add_custom_target(bench_drivers)

function(bergy_bench_driver name library)
  add_executable(bench_${name} drivers/${name}.cc)
  target_link_libraries(bench_${name} PRIVATE ${library} bergy_options)
  add_dependencies(bench_drivers bench_${name})
endfunction()

bergy_bench_driver(metadata bergy_door)
bergy_bench_driver(commit bergy_door)
bergy_bench_driver(scan bergy_door)
bergy_bench_driver(upsert bergy_door)
bergy_bench_driver(http_load CURL::libcurl)
if(BERGY_PROGRAM)
  bergy_bench_driver(session bergy_sql)
endif()
