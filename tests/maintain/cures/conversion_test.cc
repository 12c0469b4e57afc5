// Turns equality deletes into positions, also beside other writers.
#include <random>
#include <set>

#include "api/access.h"
#include "bergy/engine/rewriting.h"
#include "bergy/tools/cures.h"
#include "maintain/cures/equality_deletes.h"
#include "maintain/tools_fixture.h"

namespace bergy {
namespace {

using testing::ElementsAre;

class EqualityConversion : public test::ToolsFixture, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override { create({{"format-version", GetParam()}, {"write.delete.mode", "merge-on-read"}}); }

  void upsert(const std::vector<int64_t>& ids) const {
    table().upsert(test::rows_of(ids), {.keys = {"id"}, .equality_deletes = true});
  }
  RewriteResult convert_all(const Resources& resources = {}) const {
    Table handle = table();
    return convert_equality_deletes(handle, {}, resources);
  }
  void compact(const GroupRewriter& rewriter = {}) const {
    Table handle = table();
    rewrite_data_files(handle, {.options = {{"rewrite-all", "true"}}}, rewriter);
  }
  /// `meanwhile` comes between the conversion's reading and its commit.
  void convert_around(const std::function<void()>& meanwhile) const {
    maintain::Survey survey({api::internal(catalog_), "t"}, {});
    const maintain::Conversion conversion = maintain::plan_conversion(survey);
    meanwhile();
    maintain::convert(survey, conversion);
  }
  std::string total(const std::string& what) const {
    return table().current_snapshot()->summary.at("total-" + what);
  }
};

TEST_P(EqualityConversion, KeepsTheRowsOfRandomChangesAndWritesNoDataFile) {
  std::mt19937 random(7);
  std::set<int64_t> expected;
  for (int round = 0; round < 24; ++round) {
    std::set<int64_t> keys;
    while (keys.size() < 5) keys.insert(static_cast<int64_t>(random() % 40));
    upsert({keys.begin(), keys.end()});
    expected.insert(keys.begin(), keys.end());
    if (round % 3 == 0) {
      const auto gone = static_cast<int64_t>(random() % 40);
      table().delete_rows(col("id") == gone);
      expected.erase(gone);
    }
    if (round % 6 != 5) continue;
    const std::string data_files = total("data-files");
    // The smaller limit takes a commit for each file.
    EXPECT_GT(convert_all({.memory_limit = round == 11 ? 64 : 1 << 30}).rewritten_files, 0);
    EXPECT_EQ(total("equality-deletes"), "0");
    EXPECT_EQ(total("data-files"), data_files);
    EXPECT_EQ(ids(), std::vector(expected.begin(), expected.end()));
  }
  EXPECT_EQ(convert_all().rewritten_files, 0);
}

TEST_P(EqualityConversion, FailsACompactionThatCountedOnTheDeletes) {
  append({1, 2});
  append({3});
  const auto overtaken = [&](const TableState& layout, const std::vector<std::vector<ScanTask>>& groups) {
    upsert({2});
    convert_all();
    return rewrite_group(layout, groups.at(0), {});
  };
  EXPECT_THROW(compact(overtaken), ConflictError);
  EXPECT_THAT(ids(), ElementsAre(1, 2, 3));
}

TEST_P(EqualityConversion, LandsBesideAppendsAndUpserts) {
  append({1, 2, 3});
  upsert({2});
  convert_around([&] {
    append({4});
    upsert({2, 3});
  });
  EXPECT_THAT(ids(), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(total("equality-deletes"), "2");
}

TEST_P(EqualityConversion, YieldsToACompactionOfItsFiles) {
  append({1, 2, 3});
  upsert({2});
  EXPECT_THROW(convert_around([&] { compact(); }), ConflictError);
  EXPECT_THAT(ids(), ElementsAre(1, 2, 3));
}

TEST_P(EqualityConversion, LeavesOtherBranchesAsTheyAre) {
  append({1, 2, 3});
  upsert({2});
  table().manage_snapshots().create_branch("side", head()).commit();
  convert_all();
  Maintenance(table()).expire_snapshots({.older_than_ms = INT64_MAX});
  EXPECT_THAT(ids({.ref = "side"}), ElementsAre(1, 2, 3));
}

INSTANTIATE_TEST_SUITE_P(Versions, EqualityConversion, testing::Values("2", "3"));

}  // namespace
}  // namespace bergy
