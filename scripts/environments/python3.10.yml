# The headers for a wheel for Python 3.10, which the stable ABI of later versions does not serve.
name: bergy-python
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10.22
