#include "bergy/spec/partition_spec.h"
#include "bergy/spec/pruning.h"
#include "format/avro/container.h"
#include "format/avro/record_editor.h"
#include "format/manifests/manifest_list.h"
#include "format/manifests/manifest_reader.h"
#include "format/manifests/manifest_writer.h"
#include "fuzz/fuzzer.h"
#include "fuzz/samples.h"

namespace bergy::fuzz {
namespace {

void parse_avro(std::string_view input) {
  const std::string file = as_avro_file(input);
  avro::ContainerReader reader(file);
  while (std::optional<avro::Block> block = reader.next_block()) {
    for (int64_t i = 0; i < block->record_count; ++i) block->records.skip(*reader.schema());
  }
  // The fields may have other types than these.
  tolerate_refusal([&] {
    avro::edit_records(file, [](avro::RecordEditor& record) {
      record.set_text(10, record.text(10).value_or("") + "/moved");
      record.set_number(1, record.number(1).value_or(0));
      record.set_null(2);
      record.edit_map(16, [](int32_t /*key*/, std::string_view value) { return std::string(value); });
    });
  });
}

const std::vector<Pruner>& sample_pruners() {
  static const std::vector<Pruner> kPruners = [] {
    const TableMetadata& table = sample_table();
    std::vector<Pruner> pruners;
    for (const Filter& filter : sample_filters())
      pruners.emplace_back(filter, table.spec(), table.partition_fields(table.spec()));
    return pruners;
  }();
  return kPruners;
}

EncodedManifest sample_manifest(int format_version, ManifestContent content) {
  ManifestWriter writer(sample_table(format_version), 1, content, 2);
  DataFile file = sample_file();
  file.data_sequence_number = file.file_sequence_number = 1;
  if (content == ManifestContent::kDeletes) {
    file.content = FileContent::kEqualityDeletes;
    file.equality_ids = {1, 10};
  }
  if (format_version > 1) writer.add_existing({.snapshot_id = 1, .file = file});
  if (content == ManifestContent::kDeletes && format_version == 3) {
    file.content = FileContent::kPositionDeletes;
    file.format = FileFormat::kPuffin;
    file.referenced_data_file = file.path;
    file.content_offset = file.content_size_in_bytes = 44;
  }
  file.stats.clear();
  writer.add(file);
  return writer.finish("memory://t/m.avro");
}

/// The first byte says whether it is a manifest of deletes.
void parse_manifest(std::string_view input) {
  if (input.empty()) return;
  const TableMetadata& table = sample_table();
  const std::string file = as_avro_file(input.substr(1));
  const ManifestFile manifest{.path = "input",
                              .spec_id = 1,
                              .content = static_cast<ManifestContent>(input[0] & 1),
                              .sequence_number = 2,
                              .first_row_id = 5};
  static const std::vector<Field> kPartitionFields = table.partition_fields(table.spec());
  // Carrying entries into a new manifest is what a commit does with them.
  std::optional<ManifestWriter> merged;
  read_manifest(file, manifest, table, {}, [&](const ManifestEntry& entry) {
    partition_path(table.spec(), kPartitionFields, entry.file.partition);
    referenced_data_file(entry.file);
    for (const Pruner& pruner : sample_pruners()) {
      pruner.may_match(entry.file);
      pruner.all_match(entry.file);
    }
    if (!merged) merged.emplace(table, 1, manifest.content, 3);
    merged->add_existing(entry);
  });
  if (merged) merged->finish("merged");
  for (const std::vector<int32_t>& wanted : {std::vector<int32_t>(), std::vector{1, 10}})
    read_manifest(file, manifest, table, {wanted}, [](const ManifestEntry&) {});
  describe_manifest(file, "input", 1);
}

Inputs manifest_seeds() {
  Inputs seeds{'\0' + sample_manifest(2, ManifestContent::kData).bytes};
  for (const int version : {1, 2, 3}) {
    seeds.push_back('\0' + as_schema_and_records(sample_manifest(version, ManifestContent::kData).bytes));
    if (version > 1)
      seeds.push_back('\1' +
                      as_schema_and_records(sample_manifest(version, ManifestContent::kDeletes).bytes));
  }
  return seeds;
}

void parse_manifest_list(std::string_view input) {
  const std::vector<ManifestFile> manifests = read_manifest_list(as_avro_file(input), "input");
  for (const ManifestFile& manifest : manifests) {
    for (const Pruner& pruner : sample_pruners()) pruner.may_match(manifest);
  }
  Snapshot snapshot{.snapshot_id = 3, .sequence_number = 3};
  const std::string written = write_manifest_list(sample_table(), snapshot, manifests);
  require(snapshot.added_rows >= 0, "row ids never go back");
  require_success("a manifest list can be written and read again", [&] {
    require(read_manifest_list(written, "written").size() == manifests.size(), "no manifest is lost");
  });
}

Inputs manifest_list_seeds() {
  Inputs seeds;
  for (const int version : {1, 2, 3}) {
    std::vector manifests{sample_manifest(version, ManifestContent::kData).manifest};
    if (version > 1) manifests.push_back(sample_manifest(version, ManifestContent::kDeletes).manifest);
    Snapshot snapshot{.snapshot_id = 2, .sequence_number = 2};
    seeds.push_back(write_manifest_list(sample_table(version), snapshot, manifests));
    seeds.push_back(as_schema_and_records(seeds.back()));
  }
  return seeds;
}

}  // namespace

std::vector<Fuzzer> avro_fuzzers() {
  return {{"avro", parse_avro, sample_avro_files},
          {"manifest", parse_manifest, manifest_seeds},
          {"manifest_list", parse_manifest_list, manifest_list_seeds}};
}

}  // namespace bergy::fuzz
