#include "format/manifests/manifest_writer.h"

#include <algorithm>

#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/spec/values.h"
#include "format/avro/container.h"
#include "format/manifests/counts.h"
#include "format/manifests/manifest_schema.h"
#include "format/types/schema_json.h"

namespace bergy {
namespace {

using avro::Encoder;

// Version 1 requires the field, and nothing reads it.
constexpr int64_t kBlockSize = int64_t{64} * 1024 * 1024;

struct PartitionBounds {
  bool contains_null = false;
  bool contains_nan = false;
  Value lower;
  Value upper;

  void include(const Value& value) {
    contains_null = contains_null || value.is_null();
    contains_nan = contains_nan || is_nan(value);
    if (value.is_null() || is_nan(value)) return;
    if (lower.is_null() || std::is_lt(compare_bounds(value, lower))) lower = value;
    if (upper.is_null() || std::is_gt(compare_bounds(value, upper))) upper = value;
  }

  PartitionSummary summary(const Type& type) const {
    if (lower.is_null()) return {contains_null, contains_nan};
    return {contains_null, contains_nan, to_bytes(lower, type), to_bytes(upper, type)};
  }
};

bool is_known(int64_t count) { return count >= 0; }
bool is_known(std::optional<std::string_view> bound) { return bound.has_value(); }
void write_statistic(Encoder& out, int64_t count) { out.write_long(count); }
void write_statistic(Encoder& out, std::optional<std::string_view> bound) {
  out.write_bytes(bound.value_or(""));
}

template <typename Member>
void write_stats_map(Encoder& out, const std::vector<ColumnStats>& columns, Member member) {
  const int64_t count =
      std::ranges::count_if(columns, [&](const ColumnStats& column) { return is_known(column.*member); });
  if (!out.write_presence(count > 0)) return;
  out.write_long(count);
  for (const ColumnStats& column : columns) {
    if (!is_known(column.*member)) continue;
    out.write_long(column.field_id);
    write_statistic(out, column.*member);
  }
  out.write_long(0);
}

template <typename Integer>
void write_list(Encoder& out, const std::vector<Integer>& numbers) {
  if (!out.write_presence(!numbers.empty())) return;
  out.write_long(std::ssize(numbers));
  for (const Integer number : numbers) out.write_long(number);
  out.write_long(0);
}

Properties header_of(const TableMetadata& metadata, const PartitionSpec& spec, ManifestContent content) {
  // Readers bind the spec to this schema, so it must be one that still has the spec's columns.
  const auto has_sources = [&](const Schema& schema) {
    return std::ranges::all_of(
        spec.fields, [&](const PartitionField& field) { return schema.find(field.source_id) != nullptr; });
  };
  const auto older = std::find_if(metadata.schemas.rbegin(), metadata.schemas.rend(), has_sources);
  const Schema& schema =
      has_sources(metadata.schema()) || older == metadata.schemas.rend() ? metadata.schema() : *older;

  JsonWriter schema_json;
  write_json(schema_json, schema);
  JsonWriter spec_json;
  write_json(spec_json, spec.fields);
  Properties header = {{"schema", schema_json.finish()},
                       {"schema-id", std::to_string(schema.schema_id)},
                       {"partition-spec", spec_json.finish()},
                       {"partition-spec-id", std::to_string(spec.spec_id)},
                       {"format-version", std::to_string(metadata.format_version)}};
  if (metadata.format_version > 1) header["content"] = content == ManifestContent::kData ? "data" : "deletes";
  return header;
}

avro::Compression compression_of(const TableMetadata& metadata) {
  // Level 6 takes two thirds longer, to make a manifest 2% smaller.
  constexpr int kDeflateLevel = 2;
  auto compression = avro::Compression::from_properties(metadata.properties, "write.manifest.");
  if (compression.codec == Codec::kDeflate && !compression.level) compression.level = kDeflateLevel;
  return compression;
}

}  // namespace

class ManifestWriter::Impl {
 public:
  Impl(const TableMetadata& metadata, int32_t spec_id, ManifestContent content, int64_t snapshot_id)
      : format_version_(metadata.format_version),
        snapshot_id_(snapshot_id),
        partition_fields_(metadata.partition_fields(metadata.spec(spec_id))),
        bounds_(partition_fields_.size()),
        manifest_{.spec_id = spec_id,
                  .content = content,
                  .sequence_number = kUnassignedSequenceNumber,
                  .min_sequence_number = kUnassignedSequenceNumber,
                  .added_snapshot_id = snapshot_id},
        file_(avro::schema_json(manifest_entry_fields(format_version_, partition_fields_), "manifest_entry"),
              header_of(metadata, metadata.spec(spec_id), content), compression_of(metadata)) {
    if (format_version_ == 1 && content == ManifestContent::kDeletes) {
      throw InvalidInputError("a table of format version 1 cannot have delete files");
    }
  }

  int64_t snapshot_id() const { return snapshot_id_; }
  size_t size_in_bytes() const { return file_.size_in_bytes(); }

  void write(EntryStatus status, int64_t snapshot_id, const DataFile& file) {
    check(status, file);
    Encoder out = file_.encoder();
    out.write_long(static_cast<int64_t>(status));
    if (format_version_ == 1) {
      out.write_long(snapshot_id);
    } else {
      out.write_optional(snapshot_id);
      out.write_optional(file.data_sequence_number);
      out.write_optional(status == EntryStatus::kAdded ? std::nullopt : file.file_sequence_number);
    }
    write_file(out, file);
    file_.end_record();
    count(status, file);
  }

  EncodedManifest finish(std::string path) {
    EncodedManifest result{file_.finish(), manifest_};
    ManifestFile& manifest = result.manifest;
    manifest.path = std::move(path);
    manifest.length = std::ssize(result.bytes);
    std::tie(manifest.existing_files_count, manifest.added_files_count, manifest.deleted_files_count) =
        std::tuple_cat(files_);
    std::tie(manifest.existing_rows_count, manifest.added_rows_count, manifest.deleted_rows_count) =
        std::tuple_cat(rows_);
    for (size_t i = 0; i < bounds_.size(); ++i)
      manifest.partitions.push_back(bounds_[i].summary(partition_fields_[i].type));
    return result;
  }

 private:
  void check(EntryStatus status, const DataFile& file) const {
    const auto refuse = [&](std::string_view reason) {
      throw InvalidInputError(formatted("cannot list {} in a manifest: {}", file.path, reason));
    };
    if (file.spec_id != manifest_.spec_id || file.partition.size() != partition_fields_.size()) {
      refuse("it has another partition spec");
    }
    if (file.is_data() != (manifest_.content == ManifestContent::kData)) {
      refuse("data files and delete files cannot share one");
    }
    if (const auto count = impossible_count(file)) refuse("no file has " + *count);
    if (file.is_deletion_vector() && format_version_ < 3) refuse("deletion vectors need format version 3");
    if (status != EntryStatus::kAdded && !file.data_sequence_number) refuse("its sequence number is missing");
    for (size_t i = 0; i < partition_fields_.size(); ++i) {
      if (partition_fields_[i].type.kind() == TypeKind::kUnknown && !file.partition[i].is_null()) {
        throw UnsupportedError(
            formatted("cannot write the partition field '{}': its transform or its column is unknown",
                      partition_fields_[i].name));
      }
    }
  }

  // In the order of manifest_entry_fields.
  void write_file(Encoder& out, const DataFile& file) {
    if (format_version_ >= 2) out.write_long(static_cast<int64_t>(file.content));
    out.write_bytes(file.path);
    out.write_bytes(to_string(file.format));
    for (size_t i = 0; i < partition_fields_.size(); ++i) {
      const Type& type = partition_fields_[i].type;
      if (type.kind() == TypeKind::kUnknown) continue;
      if (out.write_presence(!file.partition[i].is_null())) out.write_value(file.partition[i], type);
    }
    out.write_long(file.record_count);
    out.write_long(file.file_size_in_bytes);
    if (format_version_ == 1) out.write_long(kBlockSize);
    write_stats(out, file.stats);
    out.write_optional_bytes(file.key_metadata);
    write_list(out, file.split_offsets);
    if (format_version_ >= 2) write_list(out, file.equality_ids);
    out.write_optional(file.sort_order_id);
    if (format_version_ >= 3) out.write_optional(file.first_row_id);
    if (format_version_ >= 2 && out.write_presence(!file.referenced_data_file.empty())) {
      out.write_bytes(file.referenced_data_file);
    }
    if (format_version_ >= 3) {
      out.write_optional(file.content_offset);
      out.write_optional(file.content_size_in_bytes);
    }
  }

  void write_stats(Encoder& out, const FileStats& stats) {
    columns_.clear();
    for (size_t i = 0; i < stats.size(); ++i) columns_.push_back(stats[i]);
    for (const auto member : {&ColumnStats::size_in_bytes, &ColumnStats::value_count,
                              &ColumnStats::null_count, &ColumnStats::nan_count}) {
      write_stats_map(out, columns_, member);
    }
    write_stats_map(out, columns_, &ColumnStats::lower_bound);
    write_stats_map(out, columns_, &ColumnStats::upper_bound);
  }

  void count(EntryStatus status, const DataFile& file) {
    ++files_[static_cast<size_t>(status)];
    int64_t& rows = rows_[static_cast<size_t>(status)];
    rows = checked_sum(rows, file.record_count, "the record counts of a manifest");
    for (size_t i = 0; i < bounds_.size(); ++i) bounds_[i].include(file.partition[i]);
    int64_t& lowest = manifest_.min_sequence_number;
    if (status != EntryStatus::kDeleted && file.data_sequence_number &&
        (lowest == kUnassignedSequenceNumber || *file.data_sequence_number < lowest)) {
      lowest = *file.data_sequence_number;
    }
  }

  int format_version_;
  int64_t snapshot_id_;
  std::vector<Field> partition_fields_;
  std::vector<PartitionBounds> bounds_;
  ManifestFile manifest_;
  avro::ContainerWriter file_;
  // By EntryStatus.
  std::array<int32_t, 3> files_{};
  std::array<int64_t, 3> rows_{};
  std::vector<ColumnStats> columns_;
};

ManifestWriter::ManifestWriter(const TableMetadata& metadata, int32_t spec_id, ManifestContent content,
                               int64_t snapshot_id)
    : impl_(std::make_unique<Impl>(metadata, spec_id, content, snapshot_id)) {}
ManifestWriter::ManifestWriter(ManifestWriter&&) noexcept = default;
ManifestWriter& ManifestWriter::operator=(ManifestWriter&&) noexcept = default;
ManifestWriter::~ManifestWriter() = default;

void ManifestWriter::add(const DataFile& file) {
  impl_->write(EntryStatus::kAdded, impl_->snapshot_id(), file);
}

void ManifestWriter::add_existing(const ManifestEntry& entry) {
  impl_->write(EntryStatus::kExisting, entry.snapshot_id, entry.file);
}

void ManifestWriter::add_deleted(const DataFile& file) {
  impl_->write(EntryStatus::kDeleted, impl_->snapshot_id(), file);
}

size_t ManifestWriter::size_in_bytes() const { return impl_->size_in_bytes(); }

EncodedManifest ManifestWriter::finish(std::string path) { return impl_->finish(std::move(path)); }

}  // namespace bergy
