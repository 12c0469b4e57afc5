# The compiler of ./dev fuzz. The libraries and the standard library come from environment.yml.
name: bergy-fuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22=22.1.0
  - compiler-rt22=22.1.0  # libFuzzer and the sanitizers.
  - llvm-tools-22=22.1.0  # llvm-symbolizer, for stack traces.
