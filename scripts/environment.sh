# shellcheck shell=bash
# Creates the environments that ./dev uses, in the user's cache folder. Each is named after a hash of
# the files that define it, so a change makes a new one and checkouts share those that are equal.

cache=${BERGY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bergy}

say() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# cached_folder NAME MAKER FILE...: prints a folder that `MAKER folder FILE...` has filled.
cached_folder() {
  local name=$1 maker=$2 folder
  shift 2
  folder=$cache/$name-$(cat "$@" | sha256sum | cut -c1-12)
  if [[ ! -e $folder/.complete ]]; then
    mkdir -p "$cache"
    (
      flock 9
      [[ ! -e $folder/.complete ]] || exit 0
      say "Setting up the $name environment in $folder (once)"
      rm -rf "$folder"
      "$maker" "$folder" "$@" >&2 || fail "could not set up the $name environment"
      touch "$folder/.complete"
    ) 9>"$folder.lock" || exit 1
  fi
  echo "$folder"
}

conda_tool() {
  local tool
  tool=$(command -v micromamba || command -v mamba || command -v conda || echo "${MAMBA_EXE:-${CONDA_EXE:-}}")
  [[ -n $tool ]] || fail "./dev needs micromamba, mamba or conda on the PATH. See https://mamba.readthedocs.io"
  echo "$tool"
}

make_conda_environment() {
  local tool
  tool=$(conda_tool) && "$tool" env create --yes --prefix "$1" --file "$2"
}

make_build_environment() {
  make_conda_environment "$1" "$2" && "$3" "$1"
}

# Sets $prefix, and puts the compiler and the build tools on the PATH.
use_build_environment() {
  [[ $(uname -sm) == "Linux x86_64" ]] ||
    fail "./dev supports Linux on x86-64. Elsewhere, install the dependencies and use the CMake presets."
  prefix=$(cached_folder build make_build_environment "${root:?}/environment.yml" "$root/scripts/duckdb_headers.sh")
  export PATH=$prefix/bin:$PATH
  export CCACHE_DIR=${CCACHE_DIR:-$cache/ccache} CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime CCACHE_DEPEND=1
  export CCACHE_PCH_EXTSUM=1
  export ASAN_SYMBOLIZER_PATH=$prefix/bin/llvm-symbolizer-22 TSAN_SYMBOLIZER_PATH=$prefix/bin/llvm-symbolizer-22
}

# Sets $linters to the folder of clang-format, clang-tidy, ruff and shellcheck.
use_lint_environment() {
  linters=$(cached_folder lint make_conda_environment "$root/scripts/environments/lint.yml")
  linters+=/bin
}

# Sets $BERGY_PACKAGE_TOOLS to the folder of rattler-build, zsh and fish.
use_package_environment() {
  BERGY_PACKAGE_TOOLS=$(cached_folder package make_conda_environment "$root/scripts/environments/package.yml")
  export BERGY_PACKAGE_TOOLS+=/bin
}

make_python_packages() {
  "$prefix/bin/python" -m pip install --quiet --root-user-action=ignore --no-deps --target "$1" --requirement "$2"
}

# Sets $differential_packages to a folder for the PYTHONPATH of the build environment's Python.
use_differential_packages() {
  use_build_environment
  # shellcheck disable=SC2034  # For ./dev.
  differential_packages=$(cached_folder differential make_python_packages \
    "$root/scripts/environments/differential.txt" "$root/environment.yml")
}

# Sets $BERGY_DUCKDB_EXTENSIONS to a folder that has them somewhere below it.
use_duckdb_extensions() {
  use_build_environment
  BERGY_DUCKDB_EXTENSIONS=$(cached_folder duckdb-extensions make_python_packages \
    "$root/scripts/environments/duckdb-extensions.txt")
  export BERGY_DUCKDB_EXTENSIONS
}

make_python_environment() {
  make_conda_environment "$1" "$2" &&
    "$1/bin/python" -m pip install --quiet --root-user-action=ignore --requirement "$3"
}

# maven PEERS GOAL ARGUMENT...: runs a goal of the dependency plugin with the peers' JDK.
maven() {
  local store trust=()
  # conda's JDK brings its own certificates. Behind a company's proxy, only the machine's will do.
  for store in /etc/ssl/certs/java/cacerts /etc/pki/java/cacerts; do
    [[ ! -e $store ]] || trust=("-Djavax.net.ssl.trustStore=$store")
  done
  JAVA_HOME=$1/lib/jvm "$1/bin/mvn" --batch-mode --quiet "${trust[@]}" \
    "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:$2" "${@:3}" </dev/null
}

make_peer_environment() {
  local artifact
  make_python_environment "$1" "$2" "$3" || return
  while read -r artifact; do
    maven "$1" copy -Dartifact="$artifact" -DoutputDirectory="$1/jars" || return
  done <"$4"
}

# Sets $python to an interpreter that has Spark, PyIceberg and the other peers.
use_peer_environment() {
  local files=$root/scripts/environments
  peers=$(cached_folder peers make_peer_environment "$files/peers.yml" "$files/peers.txt" "$files/jars.txt")
  export JAVA_HOME=$peers/lib/jvm BERGY_JARS=$peers/jars
  # shellcheck disable=SC2034  # For ./dev.
  python=$peers/bin/python
}

# make_jar_folder FOLDER POM: fills FOLDER/jars with all that the POM depends on.
make_jar_folder() {
  mkdir -p "$1" && cp "$2" "$1/pom.xml" &&
    maven "$peers" copy-dependencies --file "$1/pom.xml" -DoutputDirectory="$1/jars"
}

make_peer_packages() {
  prefix=$peers make_python_packages "$@"
}

# Sets $BERGY_DRIVER_PACKAGES to a folder for the peers' PYTHONPATH, with the tools that drive bergy, such as dbt.
# Call use_peer_environment first.
use_driver_packages() {
  local files=$root/scripts/environments
  BERGY_DRIVER_PACKAGES=$(cached_folder drivers make_peer_packages "$files/drivers.txt" "$files/peers.yml")
  export BERGY_DRIVER_PACKAGES
}

make_service_environment() {
  make_python_environment "$1" "$2" "$3" &&
    PATH=$1/bin:$PATH npm install --silent --no-audit --no-fund --prefix "$1/npm" azurite@3.37.0 &&
    make_jar_folder "$1" "$4"
}

# Sets $BERGY_SERVICES to the folder of the servers. Call use_peer_environment first.
use_service_environment() {
  local files=$root/scripts/environments/services
  BERGY_SERVICES=$(cached_folder services make_service_environment "$files.yml" "$files.txt" "$files.pom.xml")
  export BERGY_SERVICES
}

# Sets $BERGY_DEBEZIUM to the folder of Debezium's jars. Call use_peer_environment first.
use_debezium() {
  BERGY_DEBEZIUM=$(cached_folder debezium make_jar_folder "$root/scripts/environments/debezium.pom.xml")
  export BERGY_DEBEZIUM+=/jars
}

# Sets $BERGY_KAFKA to the folder of the broker's jars, and puts a client on the PYTHONPATH. Call use_peer_environment first.
use_kafka() {
  local files=$root/scripts/environments
  BERGY_KAFKA=$(cached_folder kafka make_jar_folder "$files/kafka.pom.xml")
  PYTHONPATH+=:$(cached_folder kafka-client make_peer_packages "$files/kafka.txt" "$files/peers.yml")
  export BERGY_KAFKA+=/jars PYTHONPATH
}

# Sets $BERGY_KAFKA_CONNECT and $BERGY_FLINK to the folders of their jars. Call use_peer_environment first.
use_kafka_sinks() {
  BERGY_KAFKA_CONNECT=$(cached_folder kafka-connect make_jar_folder "$root/scripts/environments/kafka-connect.pom.xml")
  BERGY_FLINK=$(cached_folder flink make_jar_folder "$root/scripts/environments/flink.pom.xml")
  export BERGY_KAFKA_CONNECT+=/jars BERGY_FLINK+=/jars
}

# Sets $BERGY_S3FS to a folder for the PYTHONPATH of the peers' Python. Call use_peer_environment first.
use_s3fs() {
  local files=$root/scripts/environments
  BERGY_S3FS=$(cached_folder s3fs make_peer_packages "$files/s3fs.txt" "$files/peers.yml")
  export BERGY_S3FS
}

make_catalog_server() {
  local archive
  make_jar_folder "$1" "$2" || return
  for archive in "$1"/jars/*.tar.gz; do
    [[ ! -e $archive ]] || tar -xzf "$archive" -C "$1" --strip-components=1 || return
  done
}

# Installs the servers that $BERGY_REAL_CATALOGS names, spells out `all` there, and sets $BERGY_CATALOG_SERVERS
# to their folders, a line each, in the same order. Call use_peer_environment first.
use_catalog_servers() {
  local files=$root/scripts/environments/catalogs known name names=${BERGY_REAL_CATALOGS:-}
  known=$(basename -s .pom.xml "$files"/*.pom.xml | xargs)
  [[ $names != all ]] || names=$known
  export BERGY_REAL_CATALOGS=${names//,/ } BERGY_CATALOG_SERVERS=
  for name in $BERGY_REAL_CATALOGS; do
    [[ -e $files/$name.pom.xml ]] || fail "BERGY_REAL_CATALOGS has '$name'. It takes 'all', or some of: $known"
    BERGY_CATALOG_SERVERS+=$(cached_folder "$name" make_catalog_server "$files/$name.pom.xml")$'\n'
  done
}

make_engine_packages() {
  prefix=$BERGY_ENGINES make_python_packages "$@"
}

# Sets $BERGY_ENGINES to the folder of a Python that has the other engines that read Iceberg, and
# $BERGY_NEWEST_DUCKDB to a folder for its PYTHONPATH.
use_engine_environment() {
  local files=$root/scripts/environments
  BERGY_ENGINES=$(cached_folder engines make_python_environment "$files/engines.yml" "$files/engines.txt")
  BERGY_NEWEST_DUCKDB=$(cached_folder newest-duckdb make_engine_packages "$files/newest-duckdb.txt" "$files/engines.yml")
  export BERGY_ENGINES BERGY_NEWEST_DUCKDB
}

# Sets $porting_packages to a folder for the PYTHONPATH of the peers' Python. Call use_peer_environment first.
use_porting_packages() {
  local files=$root/scripts/environments
  # shellcheck disable=SC2034  # For ./dev.
  porting_packages=$(cached_folder porting make_peer_packages "$files/porting.txt" "$files/peers.yml")
}
