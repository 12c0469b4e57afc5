"""PyIceberg's constants for the keys of a table's properties."""

__all__ = ["TableProperties"]


class TableProperties:
    """Keys, for `create_table(properties=...)` and `set_properties`."""

    FORMAT_VERSION = "format-version"
    DEFAULT_FORMAT_VERSION = 2
    DEFAULT_NAME_MAPPING = "schema.name-mapping.default"

    DELETE_MODE = "write.delete.mode"
    DELETE_MODE_COPY_ON_WRITE = "copy-on-write"
    DELETE_MODE_MERGE_ON_READ = "merge-on-read"

    WRITE_FILE_FORMAT = "write.format.default"
    WRITE_TARGET_FILE_SIZE_BYTES = "write.target-file-size-bytes"
    WRITE_AVRO_COMPRESSION = "write.avro.compression-codec"
    WRITE_PARTITION_SUMMARY_LIMIT = "write.summary.partition-limit"
    DEFAULT_WRITE_METRICS_MODE = "write.metadata.metrics.default"
    METRICS_MODE_COLUMN_CONF_PREFIX = "write.metadata.metrics.column"

    WRITE_DATA_PATH = "write.data.path"
    WRITE_METADATA_PATH = "write.metadata.path"
    OBJECT_STORE_ENABLED = "write.object-storage.enabled"
    WRITE_OBJECT_STORE_PARTITIONED_PATHS = "write.object-storage.partitioned-paths"

    PARQUET_COMPRESSION = "write.parquet.compression-codec"
    PARQUET_COMPRESSION_LEVEL = "write.parquet.compression-level"
    PARQUET_ROW_GROUP_SIZE_BYTES = "write.parquet.row-group-size-bytes"
    PARQUET_ROW_GROUP_LIMIT = "write.parquet.row-group-limit"
    PARQUET_PAGE_SIZE_BYTES = "write.parquet.page-size-bytes"
    PARQUET_PAGE_ROW_LIMIT = "write.parquet.page-row-limit"
    PARQUET_DICT_SIZE_BYTES = "write.parquet.dict-size-bytes"
    PARQUET_BLOOM_FILTER_MAX_BYTES = "write.parquet.bloom-filter-max-bytes"
    PARQUET_BLOOM_FILTER_COLUMN_ENABLED_PREFIX = "write.parquet.bloom-filter-enabled.column"

    MANIFEST_MERGE_ENABLED = "commit.manifest-merge.enabled"
    MANIFEST_MIN_MERGE_COUNT = "commit.manifest.min-count-to-merge"
    MANIFEST_TARGET_SIZE_BYTES = "commit.manifest.target-size-bytes"

    METADATA_PREVIOUS_VERSIONS_MAX = "write.metadata.previous-versions-max"
    METADATA_DELETE_AFTER_COMMIT_ENABLED = "write.metadata.delete-after-commit.enabled"
    MAX_SNAPSHOT_AGE_MS = "history.expire.max-snapshot-age-ms"
    MIN_SNAPSHOTS_TO_KEEP = "history.expire.min-snapshots-to-keep"
