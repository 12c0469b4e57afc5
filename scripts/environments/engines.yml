# What runs the packages in engines.txt.
name: bergy-engines
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13.16
  - pip=26.2.1
