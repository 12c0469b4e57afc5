#include "format/metadata/snapshot_split.h"

#include "format/metadata/metadata_json.h"
#include "support/errors.h"

namespace bergy {
namespace {

std::string table_with_snapshots(std::string_view snapshots) {
  return R"({"format-version":1,"location":"/t","last-updated-ms":5,"last-column-id":0,
    "schema":{"type":"struct","fields":[]},"partition-spec":[],"snapshots": )" +
         std::string(snapshots) + R"( ,"current-snapshot-id":-1,
    "snapshot-log":[{"timestamp-ms":4,"snapshot-id":7}, {"snapshot-id":-8,"timestamp-ms":5}] })";
}

constexpr std::string_view kTwoSnapshots = R"([
    {"snapshot-id":7,"timestamp-ms":4,"summary":{"operation":"append","a":"1"},"manifest-list":"/t/7"} ,
    {"sequence-number":2,"snapshot-id":-8,"parent-snapshot-id":7,"timestamp-ms":5,"schema-id":0,
     "summary":{"operation":"delete","o\u0066fsets":"{\"p\":1}"},"manifest-list":"/t/8","first-row-id":3,
     "added-rows":1,"key-id":"k"}])";

/// Every snapshot, as it is decoded and as it is after being written in each form, and then the log. Nothing
/// if `read` refuses.
std::optional<std::vector<Snapshot>> snapshots_after(const std::function<TableMetadata()>& read) {
  TableMetadata metadata;
  try {
    metadata = read();
  } catch (const Error&) {
    return std::nullopt;
  }
  std::vector<Snapshot> snapshots;
  for (const ListedSnapshot& snapshot : metadata.snapshots) {
    EXPECT_EQ(snapshot.id(), snapshot->snapshot_id);
    snapshots.push_back(*snapshot);
    for (const int version : {1, 2})
      snapshots.push_back(snapshot_from_json(JsonDocument(snapshot.json(version)).root()));
  }
  for (const auto [timestamp_ms, id] : metadata.snapshot_log)
    snapshots.push_back({.snapshot_id = id, .timestamp_ms = timestamp_ms});
  return snapshots;
}

TEST(SnapshotSplit, KeepsTheTextOfEachSnapshot) {
  const auto split = split_off_snapshots(std::make_shared<std::string>(table_with_snapshots(kTwoSnapshots)));
  ASSERT_TRUE(split);
  EXPECT_THAT(split->rest, testing::HasSubstr(R"("snapshots": [],"current-snapshot-id":-1,)"));
  EXPECT_THAT(split->rest, testing::EndsWith(R"("snapshot-log":[]})"));
  EXPECT_THAT(split->snapshot_log, testing::ElementsAre(testing::FieldsAre(4, 7), testing::FieldsAre(5, -8)));
  ASSERT_EQ(split->snapshots.size(), 2);
  EXPECT_EQ(split->snapshots[0].json(1),
            R"({"snapshot-id":7,"timestamp-ms":4,"summary":{"operation":"append","a":"1"},)"
            R"("manifest-list":"/t/7"})");
  EXPECT_THAT(split->snapshots[0].json(2), testing::HasSubstr(R"("sequence-number":0)"));
  EXPECT_EQ(split->snapshots[1].id(), -8);
  EXPECT_EQ(split->snapshots[1]->summary, (Properties{{"offsets", R"({"p":1})"}}));
}

TEST(SnapshotSplit, AgreesWithAFullParseWhateverByteIsDamaged) {
  const std::string escaped = table_with_snapshots(kTwoSnapshots);
  std::string plain = escaped;
  plain.replace(plain.find(R"(\"p\")"), 5, "p").replace(plain.find(R"(\u0066)"), 6, "f");
  for (const std::string& whole : {escaped, plain}) {
    for (size_t at = whole.find("snapshots"); at < whole.size(); ++at) {
      for (const char* with :
           {"", "\"", "\\", ",", ":", "{", "}", "[", "]", "9", "-", "x", "\n", "\xFF", "null"}) {
        const std::string json = std::string(whole).replace(at, 1, with);
        ASSERT_EQ(snapshots_after([&] { return parse_table_metadata(json, "f"); }),
                  snapshots_after([&] { return metadata_from_json(JsonDocument(json).root()); }))
            << json;
      }
    }
  }
}

}  // namespace
}  // namespace bergy
