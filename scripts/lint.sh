# shellcheck shell=bash
# ./dev lint and ./dev format.

# Sorts the named files, or else all of the repository's, into $cpp_files, $python_files and $shell_files.
choose_files() {
  local file files=()
  if (($#)); then
    for file; do
      [[ -f $file ]] || fail "no such file: $file"
      files+=("$(realpath --relative-to="${root:?}" "$file")")
    done
  else
    mapfile -d '' files < <(git -C "$root" ls-files -z --cached --others --exclude-standard)
  fi
  cd "$root" || exit
  cpp_files=() python_files=() shell_files=()
  for file in "${files[@]}"; do
    [[ -f $file ]] || continue
    case $file in
      *.cc | *.h) cpp_files+=("$file") ;;
      *.py | *.pyi) python_files+=("$file") ;;
      *.sh | dev | .ci/run) shell_files+=("$file") ;;
    esac
  done
}

# Runs a linter and remembers a failure, so that one run reports everything.
check() {
  say "$1"
  "${@:2}" || failed+=("$1")
}

# A file of the product opens with a line on its job, unless it opens by including its own header.
opens_with_its_job() {
  local file status=0
  for file; do
    [[ $file =~ ^(src|include|python)/ ]] || continue
    head -n 1 "$file" | grep -Eq "^(// |#include \"(.*/)?$(basename "${file%.*}")\.h\")" && continue
    echo "$file: its first line should be a comment that says its job"
    status=1
  done
  return "$status"
}

lint() {
  local failed=()
  choose_files "$@"
  use_lint_environment
  if ((${#shell_files[@]})); then
    check shellcheck "${linters:?}/shellcheck" --external-sources "${shell_files[@]}"
  fi
  if ((${#python_files[@]})); then
    use_peer_environment
    use_driver_packages
    check "ruff format" "$linters/ruff" format --check --quiet "${python_files[@]}"
    check ruff "$linters/ruff" check --quiet "${python_files[@]}"
    check mypy env PYTHONPATH="$BERGY_DRIVER_PACKAGES" "${python:?}" -m mypy
  fi
  if ((${#cpp_files[@]})); then
    check "opening lines" opens_with_its_job "${cpp_files[@]}"
    check clang-format "$linters/clang-format" --dry-run --Werror "${cpp_files[@]}"
    build build.ninja # Brings compile_commands.json up to date, and compiles nothing.
    check clang-tidy "${prefix:?}/bin/python" scripts/tidy.py --clang-tidy "$linters/clang-tidy" \
      --build "${build_dir:?}" --passed "${cache:?}/tidy-passed" --jobs "${jobs:?}" "${cpp_files[@]}"
  fi
  ((${#failed[@]} == 0)) || fail "findings from: ${failed[*]}"
}

format() {
  choose_files "$@"
  use_lint_environment
  if ((${#cpp_files[@]})); then
    "$linters/clang-format" -i "${cpp_files[@]}"
  fi
  if ((${#python_files[@]})); then
    "$linters/ruff" check --quiet --select I --fix "${python_files[@]}"
    "$linters/ruff" format --quiet "${python_files[@]}"
  fi
}
