// The limits on a request's time, and on how many are worked on at once.
#include <future>

#include "catalog/sql/sqlite.h"
#include "server/served_catalog.h"

namespace bergy::server {
namespace {

class Limited : public ServedCatalog {
 protected:
  /// Runs `work` while another connection keeps every writer out.
  void while_database_is_locked(const std::function<void()>& work) {
    catalog::open_sqlite(backend->parts.file)->transact(work, catalog::Database::Exclusion::kAllWriters);
  }

  Response commit() {
    return ask("POST /v1/namespaces/db/tables/t",
               R"({"requirements":[],"updates":[{"action":"set-properties","updates":{"k":"v"}}]})");
  }
};

TEST_F(Limited, ACommitOutOfTimeHasAnUnknownOutcomeAndInvitesNoRetry) {
  create_table("t");
  options.request_limits.time = std::chrono::milliseconds(50);
  start();
  while_database_is_locked([&] {
    const Response response = commit();
    EXPECT_THAT(response, is_refusal(503, "may or may not have been made"));
    EXPECT_FALSE(response.headers.contains("Retry-After"));
  });
  EXPECT_FALSE(backend->catalog->load_table("db.t").metadata->properties.contains("k"));
}

TEST_F(Limited, ARequestTooManyIsTurnedAwayBeforeItBegins) {
  create_table("t");
  options.request_limits = {.at_once = 1, .longest_wait = std::chrono::milliseconds(1)};
  start();
  std::future<void> slow;
  while_database_is_locked([&] {
    slow = std::async(std::launch::async, [&] {
      while (commit().status != 200) continue;
    });
    Response response;
    while (response.status == 200) response = ask("GET /v1/config");
    EXPECT_THAT(response, is_refusal(503, "was not begun"));
    EXPECT_EQ(response.headers["Retry-After"], "1");
    EXPECT_EQ(ask("GET /health").status, 200);
  });
  slow.get();
  EXPECT_EQ(ask("GET /v1/config").status, 200);
}

}  // namespace
}  // namespace bergy::server
