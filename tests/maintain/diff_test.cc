// Comparing two snapshots.
#include "bergy/tools/diff.h"
#include "maintain/tools_fixture.h"

namespace bergy {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Diff : public test::ToolsFixture {
 protected:
  SnapshotDiff since(const std::string& ref) const { return {state_of(table()), {.ref = ref}, {}}; }

  /// A removed id is negative.
  static std::vector<int64_t> changes_in(const SnapshotDiff& diff) {
    std::vector<int64_t> changes;
    diff.for_each_row([&](bool is_added, const std::vector<Value>& row) {
      changes.push_back(row.at(0).as_integer() * (is_added ? 1 : -1));
    });
    return changes;
  }
};

TEST_F(Diff, GivesRemovedAndThenAddedRowsInAnyModeOfDeleting) {
  for (const char* mode : {"copy-on-write", "merge-on-read"}) {
    create({{"write.delete.mode", mode}});
    append({1, 2, 3});
    tag("early");
    table().delete_rows("id = 2");
    append({3});
    EXPECT_THAT(changes_in(since("early")), ElementsAre(-2, 3)) << mode;
    catalog_.purge_table("t");
  }
}

TEST_F(Diff, CompactionChangesFilesButNoRow) {
  create();
  append({1});
  append({2});
  tag("early");
  table().update_schema().add_column("note", types::string()).commit();
  Maintenance(table()).rewrite_data_files({.options = {{"rewrite-all", "true"}}});
  const SnapshotDiff diff = since("early");
  EXPECT_THAT(diff.schema_changes(), ElementsAre("added note string"));
  EXPECT_EQ(diff.removed_files().size(), 2U);
  EXPECT_EQ(diff.added_files().size(), 1U);
  EXPECT_THAT(changes_in(diff), IsEmpty());
  EXPECT_THROW(since("late"), NotFoundError);
}

}  // namespace
}  // namespace bergy
