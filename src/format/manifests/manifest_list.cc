#include "format/manifests/manifest_list.h"

#include "base/errors.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/error.h"
#include "format/avro/container.h"
#include "format/avro/record_plan.h"
#include "format/manifests/manifest_schema.h"

namespace bergy {
namespace {

using avro::Decoder;
using avro::Encoder;
using avro::Node;
using ListPlan = avro::RecordPlan<ListField>;

// An Avro file that is cut between two blocks still parses, but it keeps its header.
constexpr std::string_view kManifestCountKey = "bergy.manifest-count";

std::optional<int64_t> counted_manifests(const avro::ContainerReader& reader) {
  return parse_integer(string_property(reader.metadata(), kManifestCountKey, ""));
}

class ListDecoder {
 public:
  explicit ListDecoder(const Node& schema) : plan_(schema, known().fields) {
    plan_.require(ListField::kPath, "manifest_path");
    const Node* partitions = plan_.find(ListField::kPartitions);
    if (partitions != nullptr && partitions->kind == avro::Kind::kArray) {
      summary_plan_.emplace(partitions->children[0].without_null(),
                            known().find("partitions.element")->type.fields());
    }
  }

  ManifestFile read(Decoder& in) const {
    ManifestFile manifest;
    plan_.run(in, [&](ListField id, const Node& node) { read_field(in, id, node, manifest); });
    return manifest;
  }

 private:
  static const Schema& known() {
    static const Schema kSchema{manifest_list_fields(kNewestFormatVersion)};
    return kSchema;
  }

  void read_field(Decoder& in, ListField id, const Node& node, ManifestFile& manifest) const {
    using enum ListField;
    switch (id) {
      case kPath: manifest.path = in.read_bytes(); break;
      case kLength: manifest.length = in.read_long(); break;
      case kSpecId: manifest.spec_id = in.read_int(); break;
      case kContent:
        manifest.content = in.read_long() == 0 ? ManifestContent::kData : ManifestContent::kDeletes;
        break;
      case kSequenceNumber: manifest.sequence_number = in.read_long(); break;
      case kMinSequenceNumber: manifest.min_sequence_number = in.read_long(); break;
      case kAddedSnapshotId: manifest.added_snapshot_id = in.read_long(); break;
      case kAddedFiles: manifest.added_files_count = in.read_int(); break;
      case kExistingFiles: manifest.existing_files_count = in.read_int(); break;
      case kDeletedFiles: manifest.deleted_files_count = in.read_int(); break;
      case kAddedRows: manifest.added_rows_count = in.read_long(); break;
      case kExistingRows: manifest.existing_rows_count = in.read_long(); break;
      case kDeletedRows: manifest.deleted_rows_count = in.read_long(); break;
      case kKeyMetadata: manifest.key_metadata = in.read_bytes(); break;
      case kFirstRowId: manifest.first_row_id = in.read_long(); break;
      case kPartitions:
        avro::for_each_item(in, node, [&](const Node&) { manifest.partitions.push_back(read_summary(in)); });
        break;
      default: in.skip(node);
    }
  }

  PartitionSummary read_summary(Decoder& in) const {
    PartitionSummary summary{.contains_null = true};
    summary_plan_.value().run(in, [&](ListField id, const Node& /*node*/) {
      switch (id) {
        case ListField::kContainsNull: summary.contains_null = in.read_boolean(); break;
        case ListField::kContainsNan: summary.contains_nan = in.read_boolean(); break;
        case ListField::kLowerBound: summary.lower_bound = in.read_bytes(); break;
        default: summary.upper_bound = in.read_bytes();
      }
    });
    return summary;
  }

  ListPlan plan_;
  std::optional<ListPlan> summary_plan_;
};

void write_summaries(Encoder& out, const std::vector<PartitionSummary>& summaries, bool known) {
  if (!out.write_presence(known)) return;
  if (!summaries.empty()) out.write_long(std::ssize(summaries));
  for (const PartitionSummary& summary : summaries) {
    out.write_boolean(summary.contains_null);
    if (out.write_presence(summary.contains_nan.has_value()))
      out.write_boolean(summary.contains_nan.value_or(true));
    out.write_optional_bytes(summary.lower_bound);
    out.write_optional_bytes(summary.upper_bound);
  }
  out.write_long(0);
}

// In the order of manifest_list_fields.
void write_entry(Encoder& out, const ManifestFile& manifest, const TableMetadata& metadata) {
  const int version = metadata.format_version;
  const auto required = [&](std::optional<int64_t> number) {
    if (!number)
      throw InvalidInputError(formatted("the manifest {} lacks its snapshot id or counts", manifest.path));
    return *number;
  };
  out.write_bytes(manifest.path);
  out.write_long(manifest.length);
  out.write_long(manifest.spec_id);
  if (version >= 2) {
    out.write_long(static_cast<int64_t>(manifest.content));
    out.write_long(manifest.sequence_number);
    out.write_long(manifest.min_sequence_number);
  }
  out.write_long(required(manifest.added_snapshot_id));
  for (const std::optional<int64_t> count : std::initializer_list<std::optional<int64_t>>{
           manifest.added_files_count, manifest.existing_files_count, manifest.deleted_files_count,
           manifest.added_rows_count, manifest.existing_rows_count, manifest.deleted_rows_count}) {
    version >= 2 ? out.write_long(required(count)) : out.write_optional(count);
  }
  write_summaries(out, manifest.partitions,
                  manifest.partitions.size() == metadata.spec(manifest.spec_id).fields.size());
  out.write_optional_bytes(manifest.key_metadata);
  if (version >= 3) out.write_optional(manifest.first_row_id);
}

void assign_row_ids(int64_t first_row_id, Snapshot& snapshot, std::vector<ManifestFile>& manifests) {
  int64_t assigned = 0;
  for (ManifestFile& manifest : manifests) {
    if (manifest.content != ManifestContent::kData || manifest.first_row_id) continue;
    manifest.first_row_id = first_row_id + assigned;
    for (const int64_t rows :
         {manifest.added_rows_count.value_or(0), manifest.existing_rows_count.value_or(0)}) {
      // Ids that went back would be given out twice.
      int64_t next = 0;
      if (rows < 0 || __builtin_add_overflow(assigned, rows, &assigned) ||
          __builtin_add_overflow(first_row_id, assigned, &next)) {
        throw CorruptFileError(formatted(
            "cannot give row ids to the manifest {}, which is listed with {} rows", manifest.path, rows));
      }
    }
  }
  snapshot.first_row_id = first_row_id;
  snapshot.added_rows = assigned;
}

}  // namespace

std::vector<ManifestFile> read_manifest_list(std::string_view bytes, std::string_view path) {
  try {
    avro::ContainerReader reader(bytes);
    const ListDecoder decoder(*reader.schema());
    std::vector<ManifestFile> manifests;
    while (std::optional<avro::Block> block = reader.next_block()) {
      for (int64_t i = 0; i < block->record_count; ++i) {
        manifests.push_back(decoder.read(block->records));
        if (manifests.back().path.empty()) Decoder::fail("an entry has no manifest path");
      }
      if (block->records.remaining() != 0) Decoder::fail("an Avro block holds more than it says");
    }
    if (const int64_t count = counted_manifests(reader).value_or(0); std::ssize(manifests) < count) {
      throw CorruptFileError(
          formatted("it has {} of its {} entries; it is cut short", manifests.size(), count));
    }
    return manifests;
  } catch (const Error&) {
    rethrow_with_context(formatted("cannot read the manifest list {}", path));
  }
}

bool counts_its_manifests(std::string_view bytes) {
  return counted_manifests(avro::ContainerReader(bytes)).has_value();
}

std::string write_manifest_list(const TableMetadata& metadata, Snapshot& snapshot,
                                std::vector<ManifestFile> manifests) {
  const int version = metadata.format_version;
  Properties header = {{"snapshot-id", std::to_string(snapshot.snapshot_id)},
                       {"parent-snapshot-id",
                        snapshot.parent_snapshot_id ? std::to_string(*snapshot.parent_snapshot_id) : "null"},
                       {"format-version", std::to_string(version)},
                       {std::string(kManifestCountKey), std::to_string(manifests.size())}};
  if (version >= 2) header["sequence-number"] = std::to_string(snapshot.sequence_number);
  if (version >= 3) {
    header["first-row-id"] = std::to_string(metadata.next_row_id);
    assign_row_ids(metadata.next_row_id, snapshot, manifests);
  }

  avro::ContainerWriter file(avro::schema_json(manifest_list_fields(version), "manifest_file"), header,
                             avro::Compression::from_properties(metadata.properties, "write.manifest."));
  for (ManifestFile& manifest : manifests) {
    for (int64_t* number : {&manifest.sequence_number, &manifest.min_sequence_number}) {
      if (*number == kUnassignedSequenceNumber) *number = snapshot.sequence_number;
    }
    Encoder out = file.encoder();
    write_entry(out, manifest, metadata);
    file.end_record();
  }
  return file.finish();
}

}  // namespace bergy
