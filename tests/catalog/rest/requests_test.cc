// The JSON of commits and plans, in the forms that every server takes, and what is read from replies.
#include <gmock/gmock.h>

#include "catalog/rest/protocol.h"
#include "catalog/rest/reading/plan_question.h"
#include "catalog/rest/table_access.h"
#include "support/table_metadata.h"

namespace bergy::catalog::rest {
namespace {

namespace update = table::update;
using testing::ElementsAre;
using testing::HasSubstr;

TableMetadata three_columns() {
  TableMetadata metadata =
      test::metadata_of({{1, "a", types::int32()}, {2, "b", types::int32()}, {3, "x", types::float64()}});
  metadata.last_column_id = 9;
  return metadata;
}

std::vector<std::string> sent(table::MetadataUpdates updates, bool singly = false) {
  JsonWriter out;
  write_json(out,
             {.name = "db.t",
              .base = TableState{.metadata = std::make_shared<TableMetadata>(three_columns())},
              .updates = std::move(updates)},
             singly);
  const JsonDocument body(out.finish());
  std::vector<std::string> texts;
  for (const Json change : body.root()["updates"].items()) texts.push_back(change.to_text());
  return texts;
}

TEST(CommitRequest, ANewSchemaHasItsIdAndTheLastColumnId) {
  const Schema narrow{{{1, "a", types::int32()}}};
  const Schema wide{{{10, "c", types::int32()}}};
  EXPECT_THAT(sent({update::AddSchema{narrow}, update::AddSchema{wide}}),
              ElementsAre(AllOf(HasSubstr(R"("schema-id":1)"), HasSubstr(R"("last-column-id":9)")),
                          AllOf(HasSubstr(R"("schema-id":2)"), HasSubstr(R"("last-column-id":10)"))));
  EXPECT_THAT(sent({update::AddSchema{three_columns().schema()}, update::SetCurrentSchema{}}),
              ElementsAre(R"({"action":"set-current-schema","schema-id":0})"));
}

TEST(CommitRequest, PropertiesChangeOnceAndTheLastWordCounts) {
  EXPECT_THAT(sent({update::SetProperties{{{"a", "1"}, {"b", "1"}}}, update::RemoveProperties{{"a", "c"}},
                    update::SetProperties{{{"c", "2"}}}}),
              ElementsAre(R"({"action":"set-properties","updates":{"b":"1","c":"2"}})",
                          R"({"action":"remove-properties","removals":["a"]})"));
}

TEST(CommitRequest, SnapshotsAreRemovedSinglyOnRequest) {
  EXPECT_THAT(sent({update::RemoveSnapshots{{4, 5}}}), ElementsAre(HasSubstr("[4,5]")));
  EXPECT_THAT(sent({update::RemoveSnapshots{{4, 5}}}, true), ElementsAre(HasSubstr("[4]"), HasSubstr("[5]")));
}

std::string filter_sent(const TableMetadata& metadata, const std::string& text) {
  const Snapshot snapshot{.snapshot_id = 1, .schema_id = 0};
  const PlanQuestion question(
      metadata, {.snapshot = &snapshot, .filter = bind_filter(Expression(text), metadata.schema())});
  const JsonDocument body(question.body());
  return body.root().find("filter") ? body.root()["filter"].to_text() : "";
}

TEST(PlanQuestion, LeavesOutWhatAServerCouldMisread) {
  TableMetadata metadata = three_columns();
  EXPECT_EQ(filter_sent(metadata, "a > 1 AND x > 2"), R"({"type":"gt","term":"a","value":1})");
  EXPECT_EQ(filter_sent(metadata, "a > 1 OR x > 2"), "");
  // Since the snapshot, two columns have changed names with each other.
  Schema swapped = metadata.schema();
  std::swap(swapped.fields[0].name, swapped.fields[1].name);
  metadata.current_schema_id = swapped.schema_id = 1;
  metadata.schemas.push_back(swapped);
  EXPECT_EQ(filter_sent(metadata, "a > 1"), "");
}

TEST(VendedCredentials, OneLakesPrefixFitsItsFiles) {
  const JsonDocument reply(
      R"({"storage-credentials":[{"prefix":"https://onelake.dfs.fabric.microsoft.com/w/i/t","config":{}}]})");
  EXPECT_EQ(credentials_in(reply.root()).at(0).prefix, "abfss://w@onelake.dfs.fabric.microsoft.com/i/t");
}

}  // namespace
}  // namespace bergy::catalog::rest
