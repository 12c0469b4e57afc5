// A backup beside a writer that expires snapshots, and one that is interrupted.
#include "bergy/tools/copy.h"
#include "maintain/tools_fixture.h"

namespace bergy {
namespace {

class Backup : public test::ToolsFixture {
 protected:
  test::TempDir backup_folder_;
  Catalog backup_ = open_catalog({.warehouse = backup_folder_.path()});
};

TEST_F(Backup, StartsOverWhenAnExpiryDeletesWhatItIsReading) {
  create();
  append({1});
  bool has_expired = false;
  const auto expire = [&](const std::string& stage, int64_t /*done*/, int64_t /*total*/) {
    if (stage != "copying files" || std::exchange(has_expired, true)) return;
    table().delete_rows("id = 1");
    append({2});
    Maintenance(table()).expire_snapshots({.older_than_ms = INT64_MAX / 2});
  };
  copy_namespace(catalog_, Namespace(), backup_, Namespace(), {}, {.progress = expire});
  EXPECT_THAT(test::ids_in(backup_.load_table("t")), testing::ElementsAre(2));
}

TEST_F(Backup, KeepsItsLastStateWhenItIsInterrupted) {
  create();
  append({1});
  copy_namespace(catalog_, Namespace(), backup_, Namespace());
  append({2});
  std::atomic<bool> is_stopped = false;
  const Resources stopping{.cancelled = [&] { return is_stopped.load(); },
                           .progress =
                               [&](const std::string& stage, int64_t, int64_t) {
                                 if (stage == "rewriting manifests") is_stopped = true;
                               }};
  EXPECT_THROW(copy_namespace(catalog_, Namespace(), backup_, Namespace(), {}, stopping), CancelledError);
  EXPECT_THAT(test::ids_in(backup_.load_table("t")), testing::ElementsAre(1));
  copy_namespace(catalog_, Namespace(), backup_, Namespace());
  EXPECT_THAT(test::ids_in(backup_.load_table("t")), testing::ElementsAre(1, 2));
}

}  // namespace
}  // namespace bergy
