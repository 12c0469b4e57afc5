# The servers that ./dev interop starts on loopback. Java's are in services.pom.xml.
name: bergy-services
channels:
  - conda-forge
  - nodefaults
dependencies:
  - minio-server=2025.01.20
  - postgresql=18.6
  - nodejs=26.10
  - python=3.13.16
  - pip=26.2.1
