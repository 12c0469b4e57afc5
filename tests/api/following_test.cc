#include "api/jobs.h"
#include "support/table_fixture.h"
#include "table/evolve/settings.h"

namespace bergy::api {
namespace {

class FollowingTest : public test::TableFixture {
 protected:
  Table handle_at(const TableState& state) const {
    return Access::make<Table>(catalog_, Identifier("t"), state);
  }
};

TEST_F(FollowingTest, AJobThatIsDoneSucceedsAlthoughItsTableCannotBeLoadedAgain) {
  create();
  Table handle = handle_at(load());
  test::Warnings warnings;
  const int result = run_job(handle, Resources(), [&](const maintain::Job&) {
    Access::make<Catalog>(catalog_).drop_table("t");
    return 7;
  });
  EXPECT_EQ(result, 7);
  EXPECT_THAT(warnings.messages, testing::ElementsAre(testing::HasSubstr("could not be loaded again")));
}

TEST_F(FollowingTest, AHandleMovesOnlyForwardsBetweenVersionsOfOneMillisecond) {
  create();
  TableState older = load();
  change([](table::Transaction& in) { table::set_properties(in, {{"owner", "me"}}); });
  const TableState newer = load();
  const auto tied = std::make_shared<TableMetadata>(*older.metadata);
  tied->last_updated_ms = newer.metadata->last_updated_ms;
  older.metadata = tied;

  const Table handle = handle_at(older);
  Access::impl(handle)->move_to(newer);
  Access::impl(handle)->move_to(older);
  EXPECT_EQ(handle.metadata_location(), newer.metadata_location);
}

}  // namespace
}  // namespace bergy::api
