// The metadata tables that need no manifest opened.
#include <algorithm>
#include <unordered_set>

#include "bergy/spec/partition_spec.h"
#include "format/metadata/snapshot_index.h"
#include "rows/read/metadata_rows.h"
#include "table/scan/manifests.h"

namespace bergy::rows::metadata {
namespace {

const Snapshot* snapshot_as_of(const TableMetadata& metadata, int64_t timestamp_ms) {
  std::optional<int64_t> latest;
  for (const SnapshotLogEntry& entry : metadata.snapshot_log) {
    if (entry.timestamp_ms <= timestamp_ms) latest = entry.snapshot_id;
  }
  return latest ? metadata.find_snapshot(*latest) : nullptr;
}

Value partition_summaries(const TableMetadata& metadata, const ManifestFile& manifest,
                          const Type& summary_type) {
  const PartitionSpec& spec = metadata.spec(manifest.spec_id);
  const std::vector<Field> fields = metadata.partition_fields(spec);
  Value::List summaries;
  for (size_t index = 0; index < std::min(fields.size(), manifest.partitions.size()); ++index) {
    const PartitionSummary& summary = manifest.partitions[index];
    const Type& type = fields[index].type;
    const auto text = [&](const std::optional<std::string>& bound) {
      return partition_value_text(spec.fields[index].transform, readable_bound(bound, type), type);
    };
    summaries.push_back(struct_of(summary_type, {summary.contains_null, or_null(summary.contains_nan),
                                                 text(summary.lower_bound), text(summary.upper_bound)}));
  }
  return Value(std::move(summaries));
}

Row manifest_row(const TableMetadata& metadata, const ManifestFile& manifest, const Type& summary_type) {
  Row row{static_cast<int>(manifest.content), manifest.path, manifest.length, manifest.spec_id,
          or_null(manifest.added_snapshot_id)};
  for (const auto content : {ManifestContent::kData, ManifestContent::kDeletes}) {
    for (const auto& count :
         {manifest.added_files_count, manifest.existing_files_count, manifest.deleted_files_count}) {
      row.push_back(manifest.content == content ? or_null(count) : Value(0));
    }
  }
  row.push_back(partition_summaries(metadata, manifest, summary_type));
  return row;
}

}  // namespace

RowStream snapshots(const Subject& subject) {
  const Schema schema = schema_of({
      required("committed_at", types::timestamptz()),
      required("snapshot_id", types::int64()),
      optional("parent_id", types::int64()),
      optional("operation", types::string()),
      optional("manifest_list", types::string()),
      optional("summary", types::map_of(types::string(), types::string(), true)),
  });
  return stream_of(schema, [subject] {
    std::vector<Row> rows;
    for (const Snapshot* snapshot : subject.snapshots) {
      Value::List summary;
      for (const auto& [key, value] : snapshot->summary) summary.push_back(pair_of(key, value));
      rows.push_back({time_of(snapshot->timestamp_ms), snapshot->snapshot_id,
                      or_null(snapshot->parent_snapshot_id), or_null(snapshot->operation),
                      or_null(snapshot->manifest_list), Value(std::move(summary))});
    }
    return rows;
  });
}

RowStream history(const Subject& subject) {
  const Schema schema = schema_of({
      required("made_current_at", types::timestamptz()),
      required("snapshot_id", types::int64()),
      optional("parent_id", types::int64()),
      required("is_current_ancestor", types::boolean()),
  });
  return stream_of(schema, [metadata = subject.table.metadata] {
    std::unordered_set<const Snapshot*> ancestors;
    if (const Snapshot* current = metadata->current_snapshot()) {
      for (const Snapshot* ancestor : metadata->ancestry(current->snapshot_id)) ancestors.insert(ancestor);
    }
    const SnapshotIndex index(*metadata);
    std::vector<Row> rows;
    for (const SnapshotLogEntry& entry : metadata->snapshot_log) {
      const Snapshot* snapshot = index.find(entry.snapshot_id);
      rows.push_back({time_of(entry.timestamp_ms), entry.snapshot_id,
                      snapshot != nullptr ? or_null(snapshot->parent_snapshot_id) : Value(),
                      ancestors.contains(snapshot)});
    }
    return rows;
  });
}

RowStream refs(const Subject& subject) {
  const Schema schema = schema_of({
      required("name", types::string()),
      required("type", types::string()),
      required("snapshot_id", types::int64()),
      optional("max_reference_age_in_ms", types::int64()),
      optional("min_snapshots_to_keep", types::int32()),
      optional("max_snapshot_age_in_ms", types::int64()),
  });
  return stream_of(schema, [metadata = subject.table.metadata] {
    std::vector<Row> rows;
    for (const auto& [name, ref] : metadata->refs) {
      rows.push_back({name, ref.is_tag ? "TAG" : "BRANCH", ref.snapshot_id, or_null(ref.max_ref_age_ms),
                      or_null(ref.min_snapshots_to_keep), or_null(ref.max_snapshot_age_ms)});
    }
    return rows;
  });
}

RowStream metadata_log_entries(const Subject& subject) {
  const Schema schema = schema_of({
      required("timestamp", types::timestamptz()),
      required("file", types::string()),
      optional("latest_snapshot_id", types::int64()),
      optional("latest_schema_id", types::int32()),
      optional("latest_sequence_number", types::int64()),
  });
  return stream_of(schema, [table = subject.table, width = schema.fields.size()] {
    std::vector<MetadataLogEntry> log = table.metadata->metadata_log;
    if (!table.metadata_location.empty())
      log.push_back({table.metadata->last_updated_ms, table.metadata_location});
    std::vector<Row> rows;
    for (const MetadataLogEntry& entry : log) {
      Row& row = rows.emplace_back(Row{time_of(entry.timestamp_ms), entry.metadata_file});
      if (const Snapshot* latest = snapshot_as_of(*table.metadata, entry.timestamp_ms)) {
        row.insert(row.end(), {latest->snapshot_id, or_null(latest->schema_id), latest->sequence_number});
      }
      row.resize(width);
    }
    return rows;
  });
}

RowStream manifests(const Subject& subject) {
  std::vector<Field> fields{
      required("content", types::int32()),
      required("path", types::string()),
      required("length", types::int64()),
      required("partition_spec_id", types::int32()),
      optional("added_snapshot_id", types::int64()),
      optional("added_data_files_count", types::int32()),
      optional("existing_data_files_count", types::int32()),
      optional("deleted_data_files_count", types::int32()),
      optional("added_delete_files_count", types::int32()),
      optional("existing_delete_files_count", types::int32()),
      optional("deleted_delete_files_count", types::int32()),
      required("partition_summaries",
               types::list_of(types::struct_of({required("contains_null", types::boolean()),
                                                optional("contains_nan", types::boolean()),
                                                optional("lower_bound", types::string()),
                                                optional("upper_bound", types::string())}),
                              true)),
  };
  if (subject.is_all_snapshots) {
    fields.push_back(required("reference_snapshot_id", types::int64()));
    fields.push_back(optional("key_metadata", types::binary()));
  }
  const Schema schema = schema_of(std::move(fields));
  return stream_of(
      schema, [subject, summary_type = schema.find("partition_summaries")->type.fields()[0].type] {
        std::vector<Row> rows;
        for (const Snapshot* snapshot : subject.snapshots) {
          for (const ManifestFile& manifest : load_manifests(subject.table, *snapshot)) {
            Row& row = rows.emplace_back(manifest_row(*subject.table.metadata, manifest, summary_type));
            if (subject.is_all_snapshots)
              row.insert(row.end(), {snapshot->snapshot_id, or_null(manifest.key_metadata)});
          }
        }
        return rows;
      });
}

}  // namespace bergy::rows::metadata
