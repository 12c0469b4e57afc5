# shellcheck shell=bash
# ./dev fuzz.

# run_fuzzer NAME SECONDS: prints its runs and CPU time, or its finding.
run_fuzzer() {
  local folder=${cache:?}/fuzz-corpus/$1 status=0 TIMEFORMAT='%0U %0S' user system
  mkdir -p "$folder/corpus" "$folder/findings"
  # Only the system's allocator shows Arrow's buffers to AddressSanitizer.
  { time ARROW_DEFAULT_MEMORY_POOL=system UBSAN_OPTIONS=print_stacktrace=1 "${root:?}/build/fuzz/bin/bergy_fuzzer" \
    --fuzzer="$1" --seeds="$folder/corpus" -max_total_time="$2" -max_len=12000 -timeout=30 -malloc_limit_mb=1024 \
    -rss_limit_mb=3072 -print_final_stats=1 -print_funcs=0 -artifact_prefix="$folder/findings/" "$folder/corpus" \
    >"$folder/log" 2>&1; } 2>"$folder/time" || status=$?
  read -r user system <"$folder/time"
  echo "$1: $(sed -n 's/^stat::number_of_executed_units: *//p' "$folder/log") runs in $((user + system)) s of CPU"
  ((status == 0)) || grep -av '^#[0-9]' "$folder/log" | cut -c1-300 | tail -n 80 >&2
  return "$status"
}

fuzz() {
  local seconds=900 name names failed=()
  if [[ ${1:-} == --seconds ]]; then
    [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || fail "--seconds needs a whole number from 1"
    seconds=$2
    shift 2
  fi
  # shellcheck disable=SC2034  # For `build`.
  preset=fuzz build_dir=${root:?}/build/fuzz
  build bergy_fuzzer
  mapfile -t names < <("$root/build/fuzz/bin/bergy_fuzzer")
  ((${#names[@]})) || fail "the fuzzer does not start"
  for name; do
    [[ " ${names[*]} " == *" $name "* ]] || fail "there is no fuzzer '$name'; there are ${names[*]}"
  done
  (($# == 0)) || names=("$@")
  for name in "${names[@]}"; do
    run_fuzzer "$name" "$seconds" || failed+=("$name")
  done
  ((${#failed[@]} == 0)) || fail "findings from ${failed[*]}; their inputs are in $cache/fuzz-corpus/NAME/findings"
}
