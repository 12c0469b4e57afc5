#include <limits>
#include <random>

#include "base/json.h"
#include "base/text.h"
#include "format/avro/container.h"
#include "format/manifests/counts.h"
#include "format/manifests/manifest_list.h"
#include "format/manifests/manifest_reader.h"
#include "format/manifests/manifest_writer.h"
#include "format/puffin/deletion_vector.h"
#include "support/errors.h"
#include "support/table_metadata.h"

namespace bergy {
namespace {

using test::add_stats;
using test::metadata_of;
using testing::HasSubstr;

std::vector<Field> columns() {
  return {{1, "order date", types::date()},
          {2, "1st", types::decimal(10, 2)},
          {3, "a.b", types::float64()},
          {70000, "s", types::string()}};
}

TableMetadata partitioned(int version = 2) {
  return metadata_of(columns(), {{"order date", "1st", "a.b"}}, version);
}

DataFile file_of(const std::string& path, std::vector<Value> partition = {19724, Decimal{-1, 2}, 1.0}) {
  DataFile file{.path = path,
                .partition = std::move(partition),
                .record_count = 10,
                .file_size_in_bytes = 99,
                .split_offsets = {4, 50}};
  add_stats(file, columns()[2], 1.0, 2.0, 3, 4);
  add_stats(file, columns()[3], "", Value(), -1);
  return file;
}

EncodedManifest manifest_of(const TableMetadata& metadata, int files) {
  ManifestWriter writer(metadata, 0, ManifestContent::kData, 7);
  for (int i = 0; i < files; ++i) writer.add(file_of("/t/data/" + std::to_string(i)));
  EncodedManifest encoded = writer.finish("/t/m.avro");
  encoded.manifest.sequence_number = 9;
  return encoded;
}

std::vector<ManifestEntry> entries_of(const EncodedManifest& encoded, const TableMetadata& metadata,
                                      const ManifestReadOptions& options = {}) {
  std::vector<ManifestEntry> entries;
  read_manifest(encoded.bytes, encoded.manifest, metadata, options,
                [&](ManifestEntry& entry) { entries.push_back(std::move(entry)); });
  return entries;
}

TEST(Manifest, ASpanInflatesOnlyItsOwnBlocksAndKeepsItsRowIds) {
  const TableMetadata metadata = partitioned(3);
  EncodedManifest encoded = manifest_of(metadata, 9000);
  encoded.manifest.first_row_id = 500;
  const auto read = [&](const EntrySpan& span) {
    std::vector<std::pair<DataFile, EntryPosition>> files;
    read_manifest_span(
        encoded.bytes, encoded.manifest, metadata, {}, span,
        [&](ManifestEntry& entry, const EntryPosition& at) { files.emplace_back(entry.file, at); });
    return files;
  };
  const auto all = read({});
  ASSERT_EQ(all.size(), 9000);
  // Just before the first block's end, which the header's last 16 bytes also mark.
  const std::string sync = encoded.bytes.substr(encoded.bytes.size() - 16);
  const size_t end_of_first = encoded.bytes.find(sync, encoded.bytes.find(sync) + 1);
  encoded.bytes.replace(end_of_first - 200, 200, 200, '\xFF');
  EXPECT_THROW(read({}), CorruptFileError);

  const auto some = read({all[8990].second, 8992});
  ASSERT_EQ(some.size(), 2);
  EXPECT_EQ(some[1].first.path, "/t/data/8991");
  EXPECT_EQ(some[1].first.first_row_id, 500 + (8991 * 10));
}

TEST(Manifest, KeepsEveryFieldInEachVersionAndCodec) {
  for (const int version : {1, 2, 3}) {
    for (const char* codec : {"uncompressed", "gzip", "snappy", "zstd"}) {
      TableMetadata metadata = partitioned(version);
      metadata.properties["write.manifest.compression-codec"] = codec;
      const std::vector<ManifestEntry> entries = entries_of(manifest_of(metadata, 3), metadata);
      ASSERT_EQ(entries.size(), 3);
      const DataFile& file = entries[2].file;
      EXPECT_EQ(std::tie(file.path, file.record_count, file.file_size_in_bytes),
                std::tuple("/t/data/2", 10, 99));
      EXPECT_EQ(file.partition, file_of("").partition);
      EXPECT_EQ(file.split_offsets, (std::vector<int64_t>{4, 50}));
      const ColumnStats doubles = file.stats.find(3).value();
      EXPECT_EQ(std::tie(doubles.value_count, doubles.null_count, doubles.nan_count), std::tuple(10, 3, 4));
      EXPECT_EQ(doubles.upper_bound, to_bytes(2.0, types::float64()));
      const ColumnStats strings = file.stats.find(70000).value();
      EXPECT_EQ(std::tie(strings.null_count, strings.lower_bound, strings.upper_bound),
                std::tuple(-1, "", std::nullopt));
    }
  }
}

TEST(Manifest, DecodesOnlyTheStatisticsAskedFor) {
  const TableMetadata metadata = partitioned();
  const EncodedManifest encoded = manifest_of(metadata, 2);
  for (const std::vector<int32_t>& wanted : {std::vector<int32_t>{}, {3}, {70000}}) {
    const DataFile file = entries_of(encoded, metadata, {wanted})[1].file;
    ASSERT_EQ(file.stats.size(), wanted.size());
    for (const int32_t id : wanted) EXPECT_EQ(file.stats.find(id).value().value_count, 10);
    EXPECT_EQ(file.split_offsets.size(), 2);
  }
}

TEST(Manifest, SkipsUnwantedBoundsOfAnyLength) {
  const TableMetadata metadata = partitioned();
  DataFile file = file_of("/t/data/f");
  file.stats.clear();
  const std::string bytes(200, '\xff');
  for (int32_t id = 1; id < 130; ++id) {
    const std::string_view bound = std::string_view(bytes).substr(0, id * 37 % 130);
    file.stats.add({id, 1, id, 0, -1, bound, bound});
  }
  ManifestWriter writer(metadata, 0, ManifestContent::kData, 7);
  writer.add(file);
  const EncodedManifest encoded = writer.finish("/t/m.avro");
  for (int32_t id = 1; id < 130; ++id) {
    const DataFile read = entries_of(encoded, metadata, {std::vector{id}}).at(0).file;
    EXPECT_EQ(read.stats.find(id).value().value_count, id);
    EXPECT_EQ(read.stats.find(id).value().upper_bound, file.stats.find(id).value().upper_bound);
    EXPECT_EQ(read.split_offsets, file.split_offsets);
  }
}

TEST(Manifest, HasTheHeadersAndEncodingsThatOthersRead) {
  TableMetadata metadata = partitioned();
  metadata.properties["write.manifest.compression-codec"] = "uncompressed";
  const EncodedManifest encoded = manifest_of(metadata, 1);
  const Properties header = avro::ContainerReader(encoded.bytes).metadata();
  EXPECT_EQ(header.at("content"), "data");
  const std::string deletes = ManifestWriter(metadata, 0, ManifestContent::kDeletes, 7).finish("m").bytes;
  EXPECT_EQ(avro::ContainerReader(deletes).metadata().at("content"), "deletes");
  EXPECT_EQ(JsonDocument(header.at("partition-spec")).root().items().size(), 3);
  EXPECT_THAT(header.at("schema"), HasSubstr(R"("name":"order date")"));
  for (const char* part : {R"("name":"order_x20date")", R"("name":"_1st")", R"("name":"a_x2Eb")",
                           R"("iceberg-field-name":"a.b")",
                           R"({"name":"file_path","type":"string","field-id":100})", R"("size":5)"}) {
    EXPECT_THAT(header.at("avro.schema"), HasSubstr(part));
  }
  EXPECT_THAT(to_hex(encoded.bytes), HasSubstr("02ffffffffff02"));
}

TEST(Manifest, SummarisesPartitionsAroundNullAndNan) {
  ManifestWriter writer(partitioned(), 0, ManifestContent::kData, 7);
  writer.add(file_of("a", {19724, Value(), 1.0}));
  writer.add(file_of("b", {Value(), Value(), std::numeric_limits<double>::quiet_NaN()}));
  const std::vector<PartitionSummary> summaries = writer.finish("m").manifest.partitions;
  EXPECT_TRUE(summaries[0].contains_null);
  EXPECT_EQ(to_hex(summaries[0].lower_bound.value() + summaries[0].upper_bound.value()), "0c4d00000c4d0000");
  EXPECT_EQ(summaries[1].lower_bound, std::nullopt);
  EXPECT_EQ(summaries[2].contains_nan, true);
  EXPECT_EQ(summaries[2].lower_bound, to_bytes(1.0, types::float64()));
  EXPECT_EQ(summaries[2].upper_bound, to_bytes(1.0, types::float64()));
}

TEST(Manifest, InheritsOnlyWhatAnEntryLeavesOut) {
  const TableMetadata metadata = partitioned(3);
  ManifestWriter writer(metadata, 0, ManifestContent::kData, 7);
  DataFile older = file_of("stated");
  older.data_sequence_number = 3;
  writer.add(older);
  older.file_sequence_number = 4;
  older.first_row_id = 500;
  writer.add_existing({EntryStatus::kAdded, 5, older});
  writer.add(file_of("new"));
  EncodedManifest encoded = writer.finish("m");
  EXPECT_EQ(encoded.manifest.min_sequence_number, 3);
  encoded.manifest.sequence_number = 9;
  encoded.manifest.first_row_id = 100;

  std::vector<std::array<int64_t, 4>> numbers;
  for (const auto& [status, snapshot_id, file] : entries_of(encoded, metadata)) {
    numbers.push_back({snapshot_id, file.data_sequence_number.value(), file.file_sequence_number.value(),
                       file.first_row_id.value()});
  }
  EXPECT_EQ(numbers, (std::vector<std::array<int64_t, 4>>{{7, 3, 9, 100}, {5, 3, 4, 500}, {7, 9, 9, 110}}));
}

TEST(Manifest, RefusesCountsThatNoFileHas) {
  TableMetadata metadata = partitioned();
  metadata.properties["write.manifest.compression-codec"] = "uncompressed";
  ManifestWriter writer(metadata, 0, ManifestContent::kData, 7);
  DataFile file = file_of("huge");
  file.record_count = kLargestCount + 1;
  EXPECT_ERROR(writer.add(file), InvalidInputError, "no file has a record_count of 281474976710657");

  file.record_count = kLargestCount;
  writer.add(file);
  EncodedManifest encoded = writer.finish("m");
  EXPECT_EQ(entries_of(encoded, metadata).at(0).file.record_count, kLargestCount);
  // The lowest byte of its zigzag form, raised by one row.
  encoded.bytes.at(encoded.bytes.find("\x80\x80\x80\x80\x80\x80\x80\x01")) = '\x82';
  EXPECT_ERROR(entries_of(encoded, metadata), CorruptFileError,
               "huge cannot have a record_count of 281474976710657");
}

TEST(Manifest, ReadsAWriterWithFewFieldsNoIdsAndOddMaps) {
  avro::ContainerWriter file(R"({"type": "record", "name": "e", "fields": [
      {"name": "status", "type": "int"}, {"name": "snapshot_id", "type": ["long", "null"]},
      {"name": "data_file", "type": {"type": "record", "name": "f", "fields": [
        {"name": "file_path", "type": "string"}, {"name": "file_format", "type": "string"},
        {"name": "novelty", "type": {"type": "map", "values": "double"}},
        {"name": "partition", "type": {"type": "record", "name": "p", "fields": [{"name": "order date", "type": "int"}]}},
        {"name": "null_value_counts", "type": {"type": "array", "items": {"type": "record", "name": "kv", "fields": [
          {"name": "key", "type": "int"}, {"name": "value", "type": ["null", "long"]}]}}}]}}]})",
                             {}, {});
  avro::Encoder out = file.encoder();
  for (const int number : {1, 1}) out.write_long(number);  // Added, with no snapshot id.
  out.write_bytes("/f");
  out.write_bytes("orc");
  // No novelty; the partition; a sized block of the pairs (1, null) and (3, 6).
  for (const int number : {0, 19724, -2, 5, 1, 0, 3, 1, 6, 0}) out.write_long(number);
  file.end_record();

  const EncodedManifest encoded{file.finish(), {.path = "m", .added_snapshot_id = 7}};
  const ManifestEntry entry = entries_of(encoded, metadata_of(columns(), {{"order date"}}))[0];
  EXPECT_EQ(entry.snapshot_id, 7);
  EXPECT_EQ(std::tie(entry.file.content, entry.file.format),
            std::tuple(FileContent::kData, FileFormat::kOrc));
  EXPECT_EQ(entry.file.data_sequence_number, 0);
  EXPECT_EQ(entry.file.record_count, -1);
  EXPECT_EQ(entry.file.partition, std::vector<Value>{19724});
  EXPECT_EQ(entry.file.stats.find(1), std::nullopt);
  EXPECT_EQ(entry.file.stats.find(3).value().null_count, 6);
}

TEST(Manifest, InheritsWhatItsSchemaLacksAltogether) {
  avro::ContainerWriter file(R"({"type": "record", "name": "e", "fields": [
    {"name": "status", "type": "int", "field-id": 0},
    {"name": "data_file", "field-id": 2, "type": {"type": "record", "name": "f", "fields": [
      {"name": "file_path", "type": "string", "field-id": 100},
      {"name": "file_format", "type": "string", "field-id": 101},
      {"name": "partition", "type": {"type": "record", "name": "p", "fields": []}, "field-id": 102}]}}]})",
                             {}, {});
  avro::Encoder out = file.encoder();
  out.write_long(1);
  out.write_bytes("/f");
  out.write_bytes("orc");
  file.end_record();
  const EncodedManifest encoded{file.finish(), {.path = "m", .sequence_number = 9, .added_snapshot_id = 7}};
  const ManifestEntry entry = entries_of(encoded, metadata_of(columns())).at(0);
  EXPECT_EQ(std::tie(entry.snapshot_id, entry.file.data_sequence_number, entry.file.file_sequence_number),
            std::tuple(7, 9, 9));
}

TEST(Manifest, CutAnywhereIsAnErrorAndNeverFewerEntries) {
  const TableMetadata metadata = partitioned();
  EncodedManifest encoded = manifest_of(metadata, 6000);
  const std::string whole = encoded.bytes;
  const std::string sync = whole.substr(whole.size() - 16);
  encoded.bytes = whole.substr(0, whole.rfind(sync, whole.size() - 17) + 16);
  EXPECT_ERROR(entries_of(encoded, metadata), CorruptFileError, "but its manifest list records 6000");
  for (size_t size = 0; size < whole.size(); size += 997) {
    encoded.bytes = whole.substr(0, size);
    EXPECT_ERROR(entries_of(encoded, metadata), CorruptFileError, "/t/m.avro");
  }
  encoded.bytes = whole;
  encoded.manifest.added_files_count = 5;
  encoded.manifest.length = 1;
  EXPECT_EQ(entries_of(encoded, metadata).size(), 6000);
}

TEST(Manifest, RandomDamageGivesOnlyOurErrors) {
  TableMetadata metadata = partitioned();
  metadata.properties["write.manifest.compression-codec"] = "uncompressed";
  const EncodedManifest whole = manifest_of(metadata, 20);
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    EncodedManifest damaged = whole;
    damaged.bytes[random() % damaged.bytes.size()] = static_cast<char>(random());
    try {
      entries_of(damaged, metadata);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
}

TEST(ManifestList, AssignsSequenceNumbersAndRowIds) {
  TableMetadata metadata = partitioned(3);
  metadata.next_row_id = 1000;
  ManifestFile fresh = manifest_of(metadata, 2).manifest;
  fresh.sequence_number = kUnassignedSequenceNumber;
  fresh.existing_rows_count = 5;
  ManifestFile old = manifest_of(metadata, 1).manifest;
  old.first_row_id = 3;
  Snapshot snapshot{.snapshot_id = 7, .sequence_number = 12};
  const std::vector<ManifestFile> listed =
      read_manifest_list(write_manifest_list(metadata, snapshot, {fresh, old, fresh}), "list");

  ASSERT_EQ(listed.size(), 3);
  EXPECT_EQ(std::tie(listed[0].sequence_number, listed[0].min_sequence_number, listed[1].sequence_number),
            std::tuple(12, 12, 9));
  EXPECT_EQ(std::tie(listed[0].first_row_id, listed[1].first_row_id, listed[2].first_row_id),
            std::tuple(1000, 3, 1025));
  EXPECT_EQ(std::tie(snapshot.first_row_id, snapshot.added_rows), std::tuple(1000, 50));
  EXPECT_EQ(listed[0].partitions[1].lower_bound, "\xFF");
}

TEST(ManifestList, GivesNoRowIdsThatWouldWrapOrGoBack) {
  TableMetadata metadata = partitioned(3);
  metadata.next_row_id = 1000;
  for (const int64_t rows : {int64_t{-11}, std::numeric_limits<int64_t>::max() - 100}) {
    ManifestFile manifest = manifest_of(metadata, 1).manifest;
    manifest.existing_rows_count = rows;
    Snapshot snapshot{.snapshot_id = 7, .sequence_number = 12};
    EXPECT_ERROR(write_manifest_list(metadata, snapshot, {manifest}), CorruptFileError,
                 "row ids to the manifest /t/m.avro");
  }
}

TEST(ManifestList, LeavesUnknownCountsUnknownInVersion1) {
  Snapshot snapshot;
  const std::string bytes =
      write_manifest_list(partitioned(1), snapshot, {{.path = "m", .added_snapshot_id = 7}});
  const ManifestFile listed = read_manifest_list(bytes, "list")[0];
  EXPECT_EQ(listed.added_files_count, std::nullopt);
  EXPECT_TRUE(listed.may_have_live_files());
  EXPECT_ERROR(read_manifest_list(bytes.substr(0, bytes.size() - 1), "/t/snap.avro"), CorruptFileError,
               "/t/snap.avro");
}

TEST(DeletionVector, IsFramedAsThePuffinSpecificationSays) {
  DeletionVectorFile file;
  const DeletionVectorFile::Range first = file.add("a", {1, 3});
  const DeletionVectorFile::Range second = file.add("b", {uint64_t{5} << 32});
  const std::string bytes = file.finish();
  EXPECT_EQ(std::tie(first.offset, first.size, second.offset), std::tuple(4, 44, 48));
  EXPECT_EQ(to_hex(bytes.substr(4, 8) + bytes.substr(44, 4)), "00000024d1d33964683497a9");
  EXPECT_TRUE(bytes.starts_with("PFA1") && bytes.ends_with("PFA1"));
  EXPECT_THAT(
      bytes,
      HasSubstr(R"("properties":{"cardinality":"2","referenced-data-file":"a"},"offset":4,"length":44)"));
  EXPECT_TRUE(decode_deletion_vector(bytes.substr(second.offset, second.size)).contains(uint64_t{5} << 32));

  std::string blob = bytes.substr(4, 44);
  EXPECT_ERROR(decode_deletion_vector(blob.substr(0, 40)), CorruptFileError, "length");
  blob[38] ^= 1;
  EXPECT_ERROR(decode_deletion_vector(blob), CorruptFileError, "checksum");
}

TEST(DeletionVector, ListsThePositionsOfARange) {
  std::vector<uint64_t> seen;
  for_each_position({1, 5, 70000, 200000}, 5, 200000,
                    [&](std::span<const uint64_t> run) { seen.insert(seen.end(), run.begin(), run.end()); });
  EXPECT_EQ(seen, (std::vector<uint64_t>{5, 70000}));
}

}  // namespace
}  // namespace bergy
