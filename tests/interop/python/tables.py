from pathlib import Path


def ids_of(rows):
    return sorted(row["id"] for row in (rows.scan() if hasattr(rows, "scan") else rows).to_pylist())


def data_files_on_disk(table):
    return sorted(Path(table.location().removeprefix("file://"), "data").rglob("*.parquet"))


def remove_files_of(table, row_filter):
    """A read that still succeeds has skipped them."""
    tasks = table.scan(row_filter).plan_files()
    assert tasks
    for task in tasks:
        Path(task.file.file_path.removeprefix("file://")).unlink()
