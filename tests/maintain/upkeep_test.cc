// Routine upkeep, and the manual's examples of the tools.
#include "bergy/tools/check.h"
#include "bergy/tools/copy.h"
#include "bergy/tools/diff.h"
#include "bergy/tools/erase.h"
#include "bergy/tools/maintain.h"
#include "maintain/tools_fixture.h"

namespace bergy {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Routine = test::ToolsFixture;

TEST_F(Routine, IsOnlyAPlanUnlessItIsApplied) {
  create();
  for (int64_t id = 0; id < 5; ++id) append({id});
  const std::string orphan = leave_orphan(1, std::chrono::days(4));
  const std::vector<std::string> before = folder_.files();
  const std::vector<UpkeepStep> plan = maintain_table(catalog_, "t");
  EXPECT_EQ(folder_.files(), before);
  ASSERT_EQ(plan.size(), 2U);
  EXPECT_THAT(plan[1].deleted_files, ElementsAre(orphan));

  std::vector<std::string> done;
  maintain_table(catalog_, "t",
                 {.apply = true, .on_step = [&](const UpkeepStep& step) { done.push_back(step.procedure); }});
  EXPECT_THAT(done, ElementsAre("rewrite_data_files", "remove_orphan_files"));
  EXPECT_EQ(measure_health(state_of(table())).data_files, 1);
  EXPECT_THAT(ids(), ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(maintain_table(catalog_, "t"), IsEmpty());
}

TEST_F(Routine, TheManualsExamplesRun) {
  create();
  append({1, 2});
  tag("before");
  append({3});
  catalog_.rename_table("t", "orders");
  const test::TempDir elsewhere;
  const Catalog& catalog = catalog_;
  const Catalog backup = open_catalog({.warehouse = elsewhere.path()});
#include <tools.inc>
  EXPECT_EQ(added_rows, 1);
  EXPECT_TRUE(proof.is_complete());
  EXPECT_THAT(test::ids_in(backup.load_table("orders")), ElementsAre(1, 3));
}

}  // namespace
}  // namespace bergy
