"""The table properties that decide how files are laid out, and how rows are changed."""

from collections.abc import Sequence
from random import Random

from differential.generate.columns import Column
from differential.generate.kinds import Family


def draw_modes(rng: Random) -> dict[str, object]:
    modes: dict[str, object] = {
        f"write.{operation}.mode": rng.choice(["copy-on-write", "merge-on-read", "merge-on-read"])
        for operation in ("delete", "update", "merge")
    }
    return modes | {"write.delete.granularity": rng.choice(["file", "partition"])}


def draw_layout(rng: Random, columns: Sequence[Column], file_format: str) -> dict[str, object]:
    """Each property keeps its default about half of the time, since that is what users have."""
    choices: dict[str, list[object]] = {
        "write.target-file-size-bytes": [1 << 20, 4 << 20, 64 << 20],
        "write.metadata.metrics.default": ["full", "full", "truncate(2)", "counts", "none"],
        "write.parquet.row-group-limit": [3000, 8192, 25000, 70000],
        "write.parquet.page-size-bytes": [2048, 65536],
        "write.parquet.page-row-limit": [500, 2048, 7000],
        "write.parquet.page-version": ["v2"],
        "write.parquet.dict-size-bytes": [1024, 65536],
        "write.parquet.compression-codec": ["snappy", "lz4_raw", "uncompressed"],
        "write.orc.stripe-size-bytes": [1 << 18, 1 << 21],
    }
    layout = {key: rng.choice(values) for key, values in choices.items() if rng.random() < 0.5}
    if rng.random() < 0.5:
        # By default, only the largest tables have a file with many row groups.
        layout["write.parquet.row-group-limit"] = rng.choice([4096, 10000])
    for column in columns:
        if column.kind.is_ordered and column.kind.family != Family.BOOLEAN:
            if rng.random() < (0.5 if column.has_rare_value else 0.25):
                layout[f"write.parquet.bloom-filter-enabled.column.{column.name}"] = "true"
            if rng.random() < 0.2:
                layout[f"write.parquet.dict-encoding-enabled.column.{column.name}"] = rng.choice(
                    ["true", "false"]
                )
            if rng.random() < 0.05:
                layout[f"write.parquet.stats-enabled.column.{column.name}"] = "false"
    # The default codecs of these two would take most of a round's time.
    quick = {"write.orc.compression-codec": "zstd", "write.avro.compression-codec": "snappy"}
    return {"write.format.default": file_format} | layout | ({} if file_format == "parquet" else quick)
