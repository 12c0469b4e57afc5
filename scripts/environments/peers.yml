# What runs the other implementations. Their Python packages are in peers.txt, their jars in jars.txt.
name: bergy-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13.16
  - pip=26.2.1
  - openjdk=21.0.10
  - maven=3.9.16
