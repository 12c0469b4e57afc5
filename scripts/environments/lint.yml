# The linters of ./dev lint. mypy is in peers.txt, beside the packages whose types it reads.
name: bergy-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1.0
  - clang-22=22.1.0  # For its built-in headers, which clang-tidy needs.
  - ruff=0.16.9
  - shellcheck=0.11.0
