#include "api/jobs.h"
#include "support/table_fixture.h"

namespace bergy::api {
namespace {

class FollowingTest : public test::TableFixture {
 protected:
  Table handle_at(const table::TableState& state) const {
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

}  // namespace
}  // namespace bergy::api
