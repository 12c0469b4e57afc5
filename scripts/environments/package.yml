# What makes the conda package, and the shells whose completions ./dev test-packages tries.
name: bergy-package
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rattler-build=0.63.0
  - fish=4.6.0
  - zsh=5.9
