"""The examples run from every package."""

from installation import BUILD_ENVIRONMENT, CHECKOUT, on

HEADER = "id,customer,total,placed_at"
FIRST = "1,c-204,19.90,2026-03-02 14:05:00"
LATER = ["2,c-317,250.00,2026-03-02 14:47:12", "3,c-204,7.25,2026-03-02 15:10:30"]


@on("wheel")
def test_the_checkout_and_the_build_environment_are_out_of_reach(package):
    assert package.run("find", CHECKOUT, BUILD_ENVIRONMENT, "-mindepth", "1") == ""


@on("wheel", "conda", "archive")
def test_walk_through(package):
    assert package.walk_through().splitlines() == [HEADER, FIRST, HEADER, FIRST, *LATER, HEADER, FIRST]
    assert package.run("bergy", "tree", "orders").count(".parquet") == 3


@on("wheel", "conda", "archive")
def test_exit_status(package):
    assert package.attempt("bergy", "sql", "-c", "SELECT * FROM missing").returncode == 1
    assert package.attempt("bergy", "nonsense").returncode == 2


@on("archive")
def test_runs_through_a_link_after_a_move(package):
    package.run("cp", "-a", package.prefix, "another place")
    (package.home / "link").symlink_to("another place/bin/bergy")
    result = package.run(
        "./link", "sql", "-c", "SELECT 42 AS n", "--format=csv", hiding=[str(package.prefix)]
    )
    assert result == "n\n42\n"


@on("conda", "archive")
def test_cpp_example_builds_with_the_systems_compiler(package):
    package.run("cmake", "-S", "examples/cpp", "-B", "example", f"-DCMAKE_PREFIX_PATH={package.prefix}")
    package.run("cmake", "--build", "example")

    before = package.attempt("example/customer_orders")
    assert before.returncode == 1
    assert before.stderr.startswith("error: ")

    package.walk_through()
    assert sorted(package.run("example/customer_orders", "c-204").splitlines()) == ["order 1", "order 3"]
    total = package.run("bergy", "sql", "-c", "SELECT sum(total) AS t FROM customer_orders", "--format=csv")
    assert total == "t\n27.15\n"

    copied = package.run("example/small_engine", "lake", "level > 900 AND sensor < 3")
    levels = {i: i * 7 % 1000 for i in range(1_000_000) if i * 7 % 1000 < 990}
    levels |= {i: i * 7 % 1000 + 1000 for i in range(500_000, 500_100)}
    wanted = [(i, level) for i, level in levels.items() if level > 900 and i % 4 < 3]
    assert copied.startswith(f"copied {len(wanted)} rows")
    alarms = "iceberg_scan('lake/default/alarms', allow_moved_paths = true)"
    sums = package.run("bergy", "sql", "-c", f"SELECT sum(id), sum(level) FROM {alarms}", "--format=csv")
    assert sums.splitlines()[1] == ",".join(str(sum(column)) for column in zip(*wanted, strict=True))
