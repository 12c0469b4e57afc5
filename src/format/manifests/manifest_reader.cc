#include "format/manifests/manifest_reader.h"

#include "base/errors.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "format/avro/container.h"
#include "format/avro/record_plan.h"
#include "format/manifests/counts.h"
#include "format/manifests/manifest_schema.h"
#include "format/manifests/manifest_stats.h"

namespace bergy {
namespace {

using avro::Decoder;
using avro::Node;
using EntryPlan = avro::RecordPlan<EntryField>;

const std::vector<Field>& entry_fields() {
  static const std::vector<Field> kFields = manifest_entry_fields(kNewestFormatVersion, {});
  return kFields;
}

template <typename Enum>
Enum read_enum(Decoder& in, Enum highest, const char* complaint) {
  const int64_t number = in.read_long();
  if (number < 0 || number > static_cast<int64_t>(highest)) Decoder::fail(complaint);
  return static_cast<Enum>(number);
}

// Decodes a partition tuple into the order and the present types of its spec's fields.
class PartitionDecoder {
 public:
  PartitionDecoder(const Node* written, const PartitionSpec& spec, std::vector<Field> fields)
      : fields_(std::move(fields)) {
    static const Node kNoFields;
    const std::vector<Node>& nodes = (written != nullptr ? *written : kNoFields).children;
    for (const Node& node : nodes) {
      positions_.push_back(std::ranges::find(fields_, node.field_id.value_or(-1), &Field::id) -
                           fields_.begin());
    }
    // Version 1 did not track these ids, so a manifest's may differ from the spec's.
    if (nodes.size() == fields_.size() && std::ranges::count(positions_, fields_.size()) > 0) {
      for (size_t i = 0; i < nodes.size(); ++i) positions_[i] = i;
    }
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (std::ranges::count(positions_, i) == 0 && spec.fields[i].transform.kind != TransformKind::kVoid) {
        throw CorruptFileError(formatted("its entries lack the partition field '{}'", fields_[i].name));
      }
    }
  }

  size_t size() const { return fields_.size(); }

  void read(Decoder& in, const Node& record, std::vector<Value>& partition) const {
    for (size_t i = 0; i < positions_.size(); ++i) {
      if (positions_[i] < fields_.size()) {
        partition[positions_[i]] = in.read_value(record.children[i], fields_[positions_[i]].type);
      } else {
        in.skip(record.children[i]);
      }
    }
  }

 private:
  std::vector<Field> fields_;
  std::vector<size_t> positions_;
};

class EntryDecoder {
 public:
  EntryDecoder(const Node& schema, const ManifestFile& manifest, const TableMetadata& metadata,
               const ManifestReadOptions& options)
      : manifest_(manifest),
        entry_plan_(schema, entry_fields()),
        file_plan_(entry_plan_.require(EntryField::kDataFile, "data_file"),
                   entry_fields().back().type.fields()),
        partition_(file_plan_.find(EntryField::kPartition), metadata.spec(manifest.spec_id),
                   metadata.partition_fields(metadata.spec(manifest.spec_id))),
        stats_(options.stats_of),
        next_row_id_(manifest.first_row_id) {
    entry_plan_.require(EntryField::kStatus, "status");
    file_plan_.require(EntryField::kFileFormat, "file_format");
  }

  std::optional<int64_t> next_row_id() const { return next_row_id_; }
  void set_next_row_id(std::optional<int64_t> id) { next_row_id_ = id; }

  void read(Decoder& in, ManifestEntry& entry) {
    reset(entry);
    entry_plan_.run(in, [&](EntryField id, const Node& /*node*/) {
      switch (id) {
        case EntryField::kStatus:
          entry.status = read_enum(in, EntryStatus::kDeleted, "an entry has an unknown status");
          break;
        case EntryField::kSnapshotId: entry.snapshot_id = in.read_long(); break;
        case EntryField::kSequenceNumber: entry.file.data_sequence_number = in.read_long(); break;
        case EntryField::kFileSequenceNumber: entry.file.file_sequence_number = in.read_long(); break;
        default:
          file_plan_.run(
              in, [&](EntryField field, const Node& node) { read_field(in, field, node, entry.file); });
      }
    });
    stats_.finish(entry.file.stats);
    check(entry.file);
    inherit(entry);
  }

 private:
  // Keeps the capacity of strings and vectors.
  void reset(ManifestEntry& entry) const {
    entry.snapshot_id = manifest_.added_snapshot_id.value_or(0);
    DataFile& file = entry.file;
    file.content = FileContent::kData;
    file.spec_id = manifest_.spec_id;
    file.record_count = file.file_size_in_bytes = -1;
    file.partition.assign(partition_.size(), Value());
    file.path.clear();
    file.referenced_data_file.clear();
    file.split_offsets.clear();
    file.equality_ids.clear();
    file.sort_order_id.reset();
    file.key_metadata.reset();
    file.data_sequence_number = file.file_sequence_number = file.first_row_id = std::nullopt;
    file.content_offset = file.content_size_in_bytes = std::nullopt;
  }

  void read_field(Decoder& in, EntryField id, const Node& node, DataFile& file) {
    using enum EntryField;
    switch (id) {
      case kContent:
        file.content = read_enum(in, FileContent::kEqualityDeletes, "a file has an unknown content");
        break;
      case kFilePath: file.path = in.read_bytes(); break;
      case kFileFormat: file.format = parse_file_format(in.read_bytes()); break;
      case kPartition: partition_.read(in, node, file.partition); break;
      case kRecordCount: file.record_count = in.read_long(); break;
      case kFileSize: file.file_size_in_bytes = in.read_long(); break;
      case kColumnSizes: stats_.read(in, node, &ColumnStats::size_in_bytes); break;
      case kValueCounts: stats_.read(in, node, &ColumnStats::value_count); break;
      case kNullCounts: stats_.read(in, node, &ColumnStats::null_count); break;
      case kNanCounts: stats_.read(in, node, &ColumnStats::nan_count); break;
      case kLowerBounds: stats_.read(in, node, &ColumnStats::lower_bound); break;
      case kUpperBounds: stats_.read(in, node, &ColumnStats::upper_bound); break;
      case kKeyMetadata: file.key_metadata = in.read_bytes(); break;
      case kSplitOffsets:
        avro::for_each_item(in, node, [&](const Node&) { file.split_offsets.push_back(in.read_long()); });
        break;
      case kEqualityIds:
        avro::for_each_item(in, node, [&](const Node&) { file.equality_ids.push_back(in.read_int()); });
        break;
      case kSortOrderId: file.sort_order_id = in.read_int(); break;
      case kFirstRowId: file.first_row_id = in.read_long(); break;
      case kReferencedDataFile: file.referenced_data_file = in.read_bytes(); break;
      case kContentOffset: file.content_offset = in.read_long(); break;
      case kContentSize: file.content_size_in_bytes = in.read_long(); break;
      default: in.skip(node);
    }
  }

  void check(const DataFile& file) const {
    const auto refuse = [&](std::string_view reason) {
      throw CorruptFileError(formatted("{} {}", file.path, reason));
    };
    if (file.path.empty()) Decoder::fail("an entry has no file path");
    if (file.is_data() != (manifest_.content == ManifestContent::kData)) {
      refuse("is listed in a manifest for the other kind of content");
    }
    if (const auto count = impossible_count(file)) refuse("cannot have " + *count);
    if (file.content == FileContent::kEqualityDeletes && file.equality_ids.empty())
      refuse("has no equality_ids");
    if (file.is_deletion_vector() &&
        (file.referenced_data_file.empty() || !file.content_offset || !file.content_size_in_bytes)) {
      refuse("is a deletion vector without its data file, offset or size");
    }
  }

  void inherit(ManifestEntry& entry) {
    DataFile& file = entry.file;
    // Any other guess could apply deletes to the wrong rows.
    if (!file.data_sequence_number && entry.status == EntryStatus::kExisting &&
        manifest_.sequence_number > 0) {
      throw CorruptFileError(
          formatted("the entry of {} is carried over without its sequence number", file.path));
    }
    if (!file.data_sequence_number) file.data_sequence_number = manifest_.sequence_number;
    if (!file.file_sequence_number) {
      file.file_sequence_number =
          entry.status == EntryStatus::kAdded ? manifest_.sequence_number : *file.data_sequence_number;
    }
    if (!file.first_row_id && next_row_id_ && entry.is_live() && file.is_data()) {
      file.first_row_id = next_row_id_;
      next_row_id_ = checked_sum(*next_row_id_, file.record_count, "row ids");
    }
  }

  const ManifestFile& manifest_;
  EntryPlan entry_plan_;
  EntryPlan file_plan_;
  PartitionDecoder partition_;
  StatsDecoder stats_;
  std::optional<int64_t> next_row_id_;
};

/// Gives the number of all entries, also of those outside the span.
template <typename Visit>
int64_t decode_entries(avro::ContainerReader& reader, EntryDecoder& decoder, const EntrySpan& span,
                       const Visit& visit) {
  ManifestEntry entry;
  int64_t index = span.first.index > 0 ? reader.skip_blocks(span.first.index) : 0;
  while (index < span.end) {
    std::optional<avro::Block> block = reader.next_block();
    if (!block) break;
    for (int64_t i = 0; i < block->record_count; ++i, ++index) {
      if (index == span.first.index && index > 0) decoder.set_next_row_id(span.first.next_row_id);
      const EntryPosition position{index, decoder.next_row_id()};
      decoder.read(block->records, entry);
      if (index >= span.first.index && index < span.end) visit(entry, position);
    }
    if (block->records.remaining() != 0) Decoder::fail("an Avro block holds more than it says");
  }
  return index + reader.skip_blocks(EntrySpan::kToTheEnd - index);
}

bool is_plain_fixed(const Node& node) { return node.kind == avro::Kind::kFixed && node.logical_type.empty(); }

bool has_plain_fixed(const Node& node) {
  return is_plain_fixed(node) || std::ranges::any_of(node.children, has_plain_fixed);
}

// Java declares a partition value of type `fixed` as Avro's fixed, yet writes it with a length, as bytes.
std::optional<Node> with_fixed_partitions_as_bytes(const Node& schema) {
  if (!has_plain_fixed(schema)) return std::nullopt;
  Node changed = schema;
  if (is_plain_fixed(changed)) changed.kind = avro::Kind::kBytes;
  for (Node& child : changed.children) child = with_fixed_partitions_as_bytes(child).value_or(child);
  return changed;
}

// An Avro file that is cut between blocks still parses, so only the list's figures can reveal the loss.
// Writers get the length or the counts wrong, so it takes both.
void check_nothing_is_lost(const ManifestFile& manifest, int64_t entries, size_t size) {
  const int64_t recorded = int64_t{manifest.added_files_count.value_or(0)} +
                           manifest.existing_files_count.value_or(0) +
                           manifest.deleted_files_count.value_or(0);
  if (entries < recorded && static_cast<int64_t>(size) != manifest.length) {
    throw CorruptFileError(
        formatted("it has {} entries, but its manifest list records {}; it is cut short", entries, recorded));
  }
  if (entries == 0 && !manifest.added_files_count && static_cast<int64_t>(size) < manifest.length) {
    throw CorruptFileError(
        formatted("it has no entries, and {} of its {} bytes; it is cut short", size, manifest.length));
  }
}

template <typename Visit>
void decode_manifest(std::string_view bytes, const ManifestFile& manifest, const TableMetadata& metadata,
                     const ManifestReadOptions& options, const EntrySpan& span, const Visit& visit) {
  bool visiting = false;
  const auto decode = [&](const Node& schema, avro::ContainerReader reader, const EntrySpan& part,
                          const auto& consume) {
    EntryDecoder decoder(schema, manifest, metadata, options);
    check_nothing_is_lost(manifest, decode_entries(reader, decoder, part, consume), bytes.size());
  };
  try {
    avro::ContainerReader reader(bytes);
    const Node* schema = reader.schema().get();
    const std::optional<Node> as_java_writes = with_fixed_partitions_as_bytes(*schema);
    if (as_java_writes) {
      try {
        decode(*schema, reader, EntrySpan(), [](const ManifestEntry&, const EntryPosition&) {});
      } catch (const Error&) {
        schema = &*as_java_writes;
      }
    }
    decode(*schema, std::move(reader), span, [&](ManifestEntry& entry, const EntryPosition& position) {
      visiting = true;
      visit(entry, position);
      visiting = false;
    });
  } catch (const Error&) {
    if (visiting) throw;
    rethrow_with_context("cannot read the manifest " + manifest.path);
  }
}

}  // namespace

void read_manifest(std::string_view bytes, const ManifestFile& manifest, const TableMetadata& metadata,
                   const ManifestReadOptions& options, const std::function<void(ManifestEntry&)>& visit) {
  decode_manifest(bytes, manifest, metadata, options, {},
                  [&](ManifestEntry& entry, const EntryPosition&) { visit(entry); });
}

void read_manifest_span(std::string_view bytes, const ManifestFile& manifest, const TableMetadata& metadata,
                        const ManifestReadOptions& options, const EntrySpan& span,
                        const VisitAtPosition& visit) {
  decode_manifest(bytes, manifest, metadata, options, span, visit);
}

ManifestFile describe_manifest(std::string_view bytes, std::string path, int64_t snapshot_id) {
  ManifestFile manifest{
      .path = std::move(path), .length = std::ssize(bytes), .added_snapshot_id = snapshot_id};
  try {
    const avro::ContainerReader reader(bytes);
    if (const auto spec = reader.metadata().find("partition-spec-id"); spec != reader.metadata().end()) {
      manifest.spec_id = static_cast<int32_t>(parse_integer(spec->second).value_or(0));
    }
    if (const auto content = reader.metadata().find("content");
        content != reader.metadata().end() && content->second == "deletes")
      manifest.content = ManifestContent::kDeletes;
  } catch (const Error&) {
    rethrow_with_context("cannot read the manifest " + manifest.path);
  }
  return manifest;
}

}  // namespace bergy
