#include "catalog/metastore/metastores.h"

#include "catalog/sql/sqlite.h"
#include "support/table_fixture.h"

namespace bergy::catalog {
namespace {

class CommitCountingDatabase final : public Database {
 public:
  explicit CommitCountingDatabase(const std::string& file) : database_(open_sqlite(file)) {}

  std::vector<std::string> columns_of(const std::string& name) override {
    return database_->columns_of(name);
  }
  std::vector<Row> query(const std::string& sql, const Row& parameters) override {
    return database_->query(sql, parameters);
  }
  int64_t execute(const std::string& sql, const Row& parameters) override {
    return database_->execute(sql, parameters);
  }
  void transact(const std::function<void()>& work, Exclusion exclusion) override {
    database_->transact(work, exclusion);
    ++commits;
  }

  int commits = 0;

 private:
  std::shared_ptr<Database> database_;
};

class SqlMetastoreTest : public test::TableFixture {};

// The server stores an Idempotency-Key as a success with the first transaction that commits.
TEST_F(SqlMetastoreTest, AnEraseThatMissesCommitsNothing) {
  create();
  const auto database = std::make_shared<CommitCountingDatabase>(dir_ / "catalog.db");
  const std::unique_ptr<Metastore> pointers = make_sql_metastore(database, "default");
  EXPECT_FALSE(pointers->erase({Identifier("t"), EntryKind::kTable, "/an/older/version"}));
  EXPECT_EQ(database->commits, 0);
  EXPECT_TRUE(pointers->erase({Identifier("t"), EntryKind::kTable, load().metadata_location}));
  EXPECT_EQ(database->commits, 1);
}

}  // namespace
}  // namespace bergy::catalog
