#include "base/formatted.h"
#include "base/time/clock.h"
#include "support/table_fixture.h"
#include "table/evolve/layout.h"
#include "table/evolve/manifest_rewrite.h"
#include "table/evolve/settings.h"
#include "table/locations.h"
#include "table/properties.h"

namespace bergy::table {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::MatchesRegex;

class SnapshotTest : public test::TableFixture {
 protected:
  std::vector<ManifestFile> manifests() const { return load_manifests(load(), head()); }
  SnapshotChange drop(const char* filter) const {
    return {.intent = Intent::kDelete, .remove_matching = where(filter)};
  }
  void expect_summary(const Properties& expected) const {
    EXPECT_THAT(head().summary, IsSupersetOf(expected));
  }
};

TEST_F(SnapshotTest, SummariesCountAsJavaDoes) {
  create({{"write.summary.partition-limit", "2"}});
  commit(
      {.added_files = {data("A", "a"), data("B", "b")}, .summary = {{"job", "7"}, {"total-records", "1"}}});
  EXPECT_EQ(head().operation, "append");
  EXPECT_THAT(head().manifest_list,
              MatchesRegex(formatted(".*/metadata/snap-{}-1-.*avro", head().snapshot_id)));
  expect_summary({{"job", "7"},
                  {"added-data-files", "2"},
                  {"added-records", "20"},
                  {"added-files-size", "200"},
                  {"changed-partition-count", "2"},
                  {"total-records", "20"},
                  {"total-delete-files", "0"},
                  {"partitions.p=a", "added-data-files=1,added-files-size=100,added-records=10"}});

  commit(
      {.intent = Intent::kDelete, .added_files = {deletes_of(stored("A"), "d"), equality_deletes("e", "b")}});
  EXPECT_EQ(head().operation, "delete");
  expect_summary({{"added-delete-files", "2"},
                  {"added-position-delete-files", "1"},
                  {"added-position-deletes", "2"},
                  {"added-equality-deletes", "10"},
                  {"total-records", "20"},
                  {"total-files-size", "400"}});

  commit({.intent = Intent::kOverwrite, .added_files = {data("C", "a")}, .replace_partitions = true});
  EXPECT_EQ(head().operation, "overwrite");
  expect_summary({{"replace-partitions", "true"},
                  {"deleted-records", "10"},
                  {"removed-position-deletes", "2"},
                  {"total-data-files", "2"},
                  {"total-delete-files", "1"},
                  {"total-position-deletes", "0"}});

  commit(drop("true"));
  EXPECT_EQ(head().operation, "delete");
  expect_summary({{"total-records", "0"}, {"total-files-size", "0"}, {"total-delete-files", "0"}});
  append({data("D")});
  EXPECT_EQ(manifests().size(), 1);
}

TEST_F(SnapshotTest, MergedEntriesKeepTheirNumbersAndStayDeleted) {
  create({{"commit.manifest.min-count-to-merge", "3"}});
  const int64_t first = append({data("A"), data("gone", "b")});
  commit({.intent = Intent::kDelete, .added_files = {equality_deletes("e")}});
  commit(drop("p = 'b'"));
  append({data("B")});
  EXPECT_EQ(manifests().size(), 3);
  append({data("C")});
  ASSERT_EQ(manifests().size(), 2);
  EXPECT_EQ(contents(), "A-e B C");
  std::vector<std::tuple<std::string, EntryStatus, int64_t, bool>> entries;
  for_each_entry(load(), manifests()[0], {}, [&](const ManifestEntry& entry) {
    entries.emplace_back(name_of(entry.file), entry.status, entry.file.data_sequence_number.value_or(-1),
                         entry.snapshot_id == first);
  });
  using enum EntryStatus;
  EXPECT_THAT(entries, ElementsAre(std::tuple("C", kAdded, 5, false), std::tuple("B", kExisting, 4, false),
                                   std::tuple("A", kExisting, 1, true)));
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

TEST_F(SnapshotTest, RewrittenEntriesKeepTheirNumbersAndStayDeleted) {
  create();
  const int64_t first = append({data("A"), data("gone", "b")});
  commit({.intent = Intent::kDelete, .added_files = {equality_deletes("e")}});
  while (head().sequence_number < 7) append({data(std::to_string(head().sequence_number), "b")});
  commit(drop("p = 'b'"));
  test::Strings paths;
  for (const auto& manifest : manifests()) paths.push_back(manifest.path);
  change([&](Transaction& in) { rewrite_manifests(in, paths); });

  EXPECT_THAT(manifests(), testing::Each(testing::Field(&ManifestFile::sequence_number, 9)));
  EXPECT_EQ(contents(), "A-e");
  const std::vector<ManifestEntry> entries = live_entries(load(), manifests());
  const auto entry = std::ranges::find_if(entries, [](const auto& each) { return each.file.is_data(); });
  ASSERT_NE(entry, entries.end());
  EXPECT_EQ(std::tie(entry->snapshot_id, entry->file.data_sequence_number, entry->file.file_sequence_number),
            std::tuple(first, 1, 1));
}

TEST_F(SnapshotTest, ARetryKeepsItsIdAndManifestsButTakesNewNumbers) {
  create({{"format-version", "3"}});
  append({data("A"), data("B", "b")});
  const auto ours = begin();
  const auto staged =
      ours->apply({.intent = Intent::kOverwrite, .added_files = {data("N")}, .replace_partitions = true});
  const auto staged_manifests = load_manifests(ours->state(), *staged);
  append({data("C", "c")});
  ours->commit();
  EXPECT_EQ(head().snapshot_id, staged->snapshot_id);
  EXPECT_EQ(head().sequence_number, 3);
  EXPECT_THAT(head().manifest_list, HasSubstr(formatted("snap-{}-2-", staged->snapshot_id)));
  for (const auto& manifest : staged_manifests) {
    EXPECT_EQ(std::ranges::count(manifests(), manifest.path, &ManifestFile::path), 1);
  }
  EXPECT_EQ(stored("B").first_row_id, 10);
  EXPECT_EQ(stored("C").first_row_id, 20);
  EXPECT_EQ(stored("N").first_row_id, 30);
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

TEST_F(SnapshotTest, ARetriedTransactionRenumbersWhatItCarriedOverFromItself) {
  create({{"format-version", "3"}});
  const auto ours = begin();
  ours->apply({.added_files = {data("A"), data("B", "b")}});
  ours->apply(drop("p = 'b'"));
  commit({.intent = Intent::kUpdate, .added_files = {data("C"), equality_deletes("e")}});
  commit({.intent = Intent::kDelete, .added_files = {equality_deletes("f")}});
  ours->commit();
  EXPECT_EQ(contents(), "A C-f");
  EXPECT_EQ(stored("A").data_sequence_number, 3);
  EXPECT_EQ(stored("A").first_row_id, 10);
  EXPECT_EQ(load().metadata->snapshot_log.size(), 3);
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

TEST_F(SnapshotTest, UpgradesKeepTheRowsAndGiveThemIdsAtTheNextCommit) {
  create({{"format-version", "1"}});
  append({data("A")});
  EXPECT_EQ(head().sequence_number, 0);
  EXPECT_ERROR(commit({.added_files = {equality_deletes("e")}}), InvalidInputError, "format version 2");
  const auto racing = begin();
  racing->apply({.added_files = {data("B")}});
  change([](Transaction& in) { upgrade_format_version(in, 2); });
  racing->commit();
  EXPECT_EQ(stored("A").data_sequence_number, 0);
  EXPECT_EQ(stored("B").data_sequence_number, 1);

  change([](Transaction& in) { set_properties(in, {{"format-version", "3"}}); });
  EXPECT_EQ(stored("A").first_row_id, std::nullopt);
  append({data("C")});
  EXPECT_EQ(load().metadata->next_row_id, 30);
  EXPECT_EQ(std::set({stored("A").first_row_id, stored("B").first_row_id, stored("C").first_row_id}),
            (std::set<std::optional<int64_t>>{0, 10, 20}));
  EXPECT_ERROR(upgrade_format_version(*begin(), 2), InvalidInputError, "cannot go back");
  EXPECT_ERROR(upgrade_format_version(*begin(), 4), InvalidInputError, "1, 2 or 3");
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

TEST_F(SnapshotTest, AVectorGoesWithItsDataFileButNotWithItsPuffinFile) {
  create({{"format-version", "3"}});
  append({data("A"), data("B", "a", 10, 19)});
  DataFile second = deletes_of(stored("B"), "puffin");
  second.content_offset = 48;
  commit({.intent = Intent::kDelete, .added_files = {deletes_of(stored("A"), "puffin"), second}});
  commit({.intent = Intent::kDelete,
          .added_files = {deletes_of(stored("A"), "newer")},
          .removed_files = {*task_in(load(), "A").deletes.at(0)}});
  EXPECT_EQ(contents(), "A-newer B-puffin");
  commit(drop("id < 10"));
  EXPECT_EQ(contents(), "B-puffin");
  expect_summary({{"removed-dvs", "1"}, {"removed-files-size", "144"}, {"total-delete-files", "1"}});
}

TEST_F(SnapshotTest, DynamicOverwriteAcrossSpecsReplacesWholeFilesOrRefuses) {
  create();
  append({data("one", "a", 5, 5), data("other", "a", 7, 7), data("mixed", "b", 5, 7)});
  change([](Transaction& in) { update_spec(in, [](SpecEditor& spec) { spec.add({"id"}); }); });
  const auto overwrite = [&](const char* p) {
    DataFile file = data(std::string("new_") + p, p, 5, 5);
    file.spec_id = 1;
    file.partition.emplace_back(5);
    commit({.intent = Intent::kOverwrite, .added_files = {file}, .replace_partitions = true});
  };
  overwrite("a");
  EXPECT_ERROR(overwrite("b"), InvalidInputError, "data/mixed, of which only some rows");
  EXPECT_EQ(contents(), "mixed new_a other");
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

TEST_F(SnapshotTest, AnIdempotencyKeyCommitsOnceAlsoInARace) {
  create();
  const test::Warnings warnings;
  const auto racing = begin();
  racing->apply({.added_files = {data("A2")}, .idempotency_key = "job"});
  commit({.added_files = {data("A1")}, .idempotency_key = "job"});
  racing->commit();
  change([&](Transaction& again) {
    EXPECT_EQ(again.apply({.added_files = {data("A3")}, .idempotency_key = "job"}), nullptr);
  });
  commit({.added_files = {data("B")}, .idempotency_key = "other"});
  EXPECT_EQ(contents(), "A1 B");
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("not committed again")));
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

TEST_F(SnapshotTest, AFailedStepLeavesTheOthersAndRollbackLeavesNoFiles) {
  create();
  auto transaction = begin();
  transaction->apply({.added_files = {data("A")}});
  EXPECT_ERROR(transaction->apply({.branch = "typo", .added_files = {data("B")}}), NotFoundError,
               "branch typo");
  const DataFile twice = data("C");
  EXPECT_ERROR(transaction->apply({.added_files = {twice, twice}}), InvalidInputError, "added twice");
  EXPECT_EQ(contents_of(transaction->state()), "A");
  EXPECT_EQ(contents(), "");
  transaction->commit();
  EXPECT_ERROR(transaction->apply({.added_files = {data("late")}}), InvalidInputError, "is over");
  EXPECT_ERROR(transaction->commit(), InvalidInputError, "is over");

  transaction = begin();
  transaction->apply({.added_files = {data("dropped")}});
  transaction->apply({.added_files = {data("borrowed")}, .owns_added_files = false});
  transaction.reset();
  EXPECT_EQ(contents(), "A");
  EXPECT_THAT(stray_or_missing_files(), ElementsAre("default/t/data/borrowed"));
}

TEST_F(SnapshotTest, ARewriteCannotAddRows) {
  create();
  append({data("A")});
  EXPECT_ERROR(commit({.intent = Intent::kRewrite,
                       .added_files = {data("B"), data("C")},
                       .removed_files = {stored("A")}}),
               InvalidInputError, "20 rows in place of 10");
}

TEST_F(SnapshotTest, LogsNeverStepBackBehindAFasterClock) {
  create();
  append({data("A")});
  TableMetadata ahead = *load().metadata;
  const int64_t future = now_ms() + 3'600'000;
  ahead.last_updated_ms = ahead.snapshot_log.back().timestamp_ms = future;
  test::write_file(load().metadata_location, to_json(ahead));
  append({data("B")});
  const auto metadata = load().metadata;
  EXPECT_GE(head().timestamp_ms, future);
  EXPECT_GE(metadata->snapshot_log.back().timestamp_ms, future);
  EXPECT_GE(metadata->last_updated_ms, metadata->metadata_log.back().timestamp_ms);
}

TEST_F(SnapshotTest, StaleNumbersAndRefsAreLostRacesNotBadRequests) {
  create({{"format-version", "3"}});
  const int64_t first = append({data("A")});
  const auto metadata = load().metadata;
  const auto add = [&](int64_t sequence_number, int64_t first_row_id) {
    const auto snapshot = std::make_shared<Snapshot>(Snapshot{.snapshot_id = 1,
                                                              .parent_snapshot_id = first,
                                                              .sequence_number = sequence_number,
                                                              .first_row_id = first_row_id,
                                                              .added_rows = 5});
    return apply_updates(metadata.get(), MetadataUpdates{update::AddSnapshot{snapshot}});
  };
  EXPECT_EQ(add(2, 10).next_row_id, 15);
  EXPECT_ERROR(add(1, 10), StaleBaseError, "sequence number 1");
  EXPECT_ERROR(add(2, 9), StaleBaseError, "row ids");

  using Kind = Requirement::Kind;
  const MetadataUpdates updates = {
      update::SetSnapshotRef{"main"}, update::SetSnapshotRef{"new"},  update::AddSchema{},
      update::SetDefaultSpec{},       update::SetSnapshotRef{"main"}, update::SetProperties{}};
  EXPECT_THAT(
      requirements_for(metadata.get(), updates),
      ElementsAre(Requirement{Kind::kTableUuid, metadata->table_uuid},
                  Requirement{Kind::kRefSnapshotId, "main", first}, Requirement{Kind::kRefSnapshotId, "new"},
                  Requirement{Kind::kLastAssignedFieldId, "", 2}, Requirement{Kind::kDefaultSpecId, "", 0}));
  EXPECT_ERROR(check_requirement({Kind::kRefSnapshotId, "main"}, metadata.get()), StaleBaseError,
               "branch main was created concurrently");
  EXPECT_ERROR(check_requirement({Kind::kCreate}, metadata.get()), StaleBaseError, "exists");
}

TEST_F(SnapshotTest, DataFilesAreNamedAsThePropertiesSay) {
  TableMetadata metadata = {.location = "/w/t/"};
  const auto next = [&] {
    return DataLocations(metadata).next("p=a", FileFormat::kOrc, FileContent::kPositionDeletes);
  };
  EXPECT_THAT(next(), MatchesRegex("/w/t/data/p=a/00000-[-0-9a-f]{36}-deletes.orc"));
  metadata.properties = {{"write.data.path", "/d/"}, {"write.object-storage.enabled", "true"}};
  EXPECT_THAT(next(), MatchesRegex("/d/([01]{4}/){3}[01]{8}/w/t/p=a/00000-.*"));
  metadata.properties["write.object-storage.partitioned-paths"] = "false";
  EXPECT_THAT(next(), MatchesRegex("/d/([01]{4}/){3}[01]{8}/w/t/00000-.*"));
  metadata.location = "s3://lake/t";
  EXPECT_THAT(next(), MatchesRegex("/d/([01]{4}/){3}[01]{8}/t/00000-.*"));
  metadata.properties.erase("write.data.path");
  EXPECT_THAT(next(), MatchesRegex("s3://lake/t/data/([01]{4}/){3}[01]{8}-00000-.*"));
  metadata.properties.erase("write.object-storage.partitioned-paths");
  EXPECT_THAT(next(), MatchesRegex("s3://lake/t/data/([01]{4}/){3}[01]{8}/p=a/00000-.*"));
}

TEST_F(SnapshotTest, BadPropertiesAreRefusedAndMisspeltOnesDrawAWarning) {
  const test::Warnings warnings;
  for (const auto& bad : Properties{{"write.delete.mode", "merge"},
                                    {"write.target-file-size-bytes", "1MB"},
                                    {"write.wap.enabled", "yes"},
                                    {"commit.retry.num-retries", "-1"},
                                    {"write.metadata.metrics.column.id", "truncate(0)"},
                                    {"write.data.path", "relative"},
                                    {"write.delete.parquet.compression-codec", "zip"},
                                    {"uuid", "1"},
                                    {"s3.sse.key", "c2VjcmV0"},
                                    {"gcs.encryption-key", "c2VjcmV0"},
                                    {"schema.name-mapping.default", "{"}}) {
    EXPECT_ERROR(create({bad}), InvalidInputError, bad.first);
  }
  EXPECT_THAT(dir_.files(), IsEmpty());
  create(
      {{"write.parquet.compresion-codec", "gzip"}, {"write.merge.mode", "MERGE-ON-READ"}, {"owner", "me"}});
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("Did you mean write.parquet.compression-codec?")));
  change([](Transaction& in) { remove_properties(in, {"owner"}); });
  EXPECT_EQ(find_property(load().metadata->properties, "owner"), std::nullopt);
}

TEST_F(SnapshotTest, RequirementsKeepNewRowsAndNewRequiredColumnsApart) {
  using Kind = Requirement::Kind;
  create();
  const auto metadata = load().metadata;
  const MetadataUpdates write = {update::AddSnapshot{std::make_shared<Snapshot>()}};
  EXPECT_THAT(requirements_for(metadata.get(), write),
              testing::Contains(Requirement{Kind::kCurrentSchemaId, "", 0}));

  Schema stricter = metadata->schema();
  stricter.fields[0].required = true;
  const MetadataUpdates evolution = {update::AddSchema{stricter}};
  EXPECT_THAT(requirements_for(metadata.get(), evolution),
              testing::Contains(Requirement{Kind::kRefSnapshotId, "main"}));
}

}  // namespace
}  // namespace bergy::table
