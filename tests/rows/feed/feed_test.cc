// Upserts of partial rows and of ordered feeds, against a model that applies one event at a time.
#include <map>
#include <numeric>
#include <random>
#include <thread>

#include "base/formatted.h"
#include "base/time/clock.h"
#include "rows/feed/feed_memory.h"
#include "rows/write/row_changes.h"
#include "rows/write/upsert.h"
#include "support/write_fixture.h"

namespace bergy::rows {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// The table has the key `id`, then `a`, and `s` with the fields `x` and `y`.
class FeedTest : public test::WriteFixture {
 protected:
  static constexpr int32_t kA = 2;
  static constexpr int32_t kS = 3;
  static constexpr int32_t kY = 5;

  void create_table(Properties properties = {}) {
    const Type pair =
        types::struct_of({{.name = "x", .type = types::int32()}, {.name = "y", .type = types::int32()}});
    create({.schema = {{{.name = "id", .type = types::int32(), .required = true},
                        {.name = "a", .type = types::string()},
                        {.name = "s", .type = pair}}},
            .identifier_fields = {"id"},
            .properties = std::move(properties)});
  }

  /// The table's columns, then `op`, `lsn` and the gaps.
  data::BatchPtr events(const std::string& rows) const {
    Schema input = schema();
    input.fields.insert(
        input.fields.end(),
        {{.name = "op", .type = types::string()}, {.name = "lsn", .type = types::int64()}, gaps_field()});
    return test::json_batch(input, rows);
  }

  WriteResult apply(const std::string& rows, UpsertOptions how = {}, const WriteOptions& options = {}) const {
    how.operation_column = "op";
    how.ordering_column = "lsn";
    return commit(
        [&](auto& transaction) { return upsert(transaction, *stream(events(rows)), how, options); });
  }

  /// Each row as `id a x y`.
  Lines flat_lines() const {
    const data::BatchPtr rows = read({}, {});
    const Schema table = schema();
    Lines all(rows->num_rows());
    for (const char* name : {"id", "a", "s.x", "s.y"}) {
      const Field& field = *table.find(name);
      const data::ArrayPtr values = data::column_of(*rows, table, field.id);
      for (int64_t row = 0; row < rows->num_rows(); ++row)
        all[row] +=
            (all[row].empty() ? "" : " ") + to_text(data::value_at(*values, row, field.type), field.type);
    }
    std::ranges::sort(all);
    return all;
  }
};

TEST_F(FeedTest, PartialRowsInAnyOrderAndWithRepeatsMatchTheModel) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    create_table({{"format-version", seed % 2 == 0 ? "2" : "3"},
                  {"write.merge.mode", seed % 4 < 2 ? "merge-on-read" : "copy-on-write"}});
    const UpsertOptions how{.equality_deletes = seed % 3 == 0, .missing_columns = MissingColumns::kKeep};
    struct Row {
      std::string a = "null";
      std::string x = "null";
      std::string y = "null";
    };
    std::map<unsigned, Row> model;
    std::vector<std::string> batches;
    for (int lsn = 0; batches.size() < 6;) {
      Lines batch;
      for (unsigned count = 1 + (random() % 60); count > 0; --count) {
        const unsigned id = random() % 25;
        const std::string value = std::to_string(++lsn);
        const auto add = [&](const std::string& values, std::string_view op, const std::string& gaps) {
          batch.push_back(formatted(R"([{}, {}, "{}", {}, [{}]])", id, values, op, lsn, gaps));
        };
        Row& row = model[id];
        switch (random() % 6) {
          case 0: add("null, null", "d", ""), model.erase(id); break;
          case 1: add(formatted(R"("{0}", [{0}, {0}])", lsn), "u", ""), row = {value, value, value}; break;
          case 2: add(formatted(R"("{}", null)", lsn), "u", std::to_string(kS)), row.a = value; break;
          case 3: add("null, null", "u", std::to_string(kA)), row.x = row.y = "null"; break;
          case 4:
            add(formatted("null, [{}, null]", lsn), "u", formatted("{}, {}", kA, kY)), row.x = value;
            break;
          default: add("null, null", "u", formatted("{}, {}", kS, kA));
        }
      }
      std::ranges::shuffle(batch, random);
      batches.push_back(join(batch, ", "));
      apply(batches.back(), how, {.memory_limit = seed < 6 ? 1 : 1 << 30});
      apply(batches[random() % batches.size()], how);

      Lines expected;
      for (const auto& [id, row] : model)
        expected.push_back(formatted("{} {} {} {}", id, row.a, row.x, row.y));
      std::ranges::sort(expected);
      ASSERT_EQ(flat_lines(), expected);
    }
  }
}

TEST_F(FeedTest, ManyRowsKeepTheirValuesUnderAMemoryLimit) {
  constexpr int32_t kRows = 200'000;
  create({.schema = {{{.name = "id", .type = types::int32()},
                      {.name = "kept", .type = types::int32()},
                      {.name = "given", .type = types::int32()}}}});
  std::vector<int32_t> ids(kRows);
  std::iota(ids.begin(), ids.end(), 0);
  const auto load = [&](const char* column) {
    std::ranges::shuffle(ids, std::mt19937(ids[0]));
    const data::ArrayPtr values = data::number_array(ids);
    const auto batch = arrow::RecordBatch::Make(
        arrow::schema({arrow::field("id", arrow::int32()), arrow::field(column, arrow::int32())}), kRows,
        {values, values});
    return commit([&](auto& transaction) {
      return upsert(transaction, *stream(batch), {.keys = {"id"}, .missing_columns = MissingColumns::kKeep},
                    {.memory_limit = 1 << 20});
    });
  };
  EXPECT_EQ(load("kept").rows_inserted, kRows);
  EXPECT_EQ(load("given").rows_updated, kRows);
  EXPECT_EQ(load("kept").rows_unchanged, kRows);
  const data::BatchPtr rows = read({}, {});
  EXPECT_EQ(rows->num_rows(), kRows);
  EXPECT_TRUE(rows->column(1)->Equals(rows->column(0)) && rows->column(2)->Equals(rows->column(0)));
}

TEST_F(FeedTest, ALackedColumnIsRefusedOnlyWhereItMatters) {
  create_table();
  append(R"([1, "a", [1, 1]], [2, null, [2, null]])");
  EXPECT_ERROR(apply(R"([1, null, [5, 5], "u", 1, [2]])"), InvalidInputError, "lack 'a',");
  EXPECT_ERROR(apply(R"([1, "a", [5, null], "u", 1, [5]])"), InvalidInputError, "lack 's.y',");
  EXPECT_ERROR(apply(R"([3, "a", null, "u", 1, []], [3, null, null, "u", 2, [2]])"), InvalidInputError,
               "lack 'a',");
  apply(
      R"([2, null, [5, null], "u", 1, [2, 5]], [3, null, null, "u", 1, [2, 3]], [1, null, null, "d", 1, [2, 3]])");
  EXPECT_THAT(flat_lines(), ElementsAre("2 null 5 null", "3 null null null"));
}

TEST_F(FeedTest, UnchangedRowsStayInTheirFiles) {
  create_table();
  append(R"([1, "a", [1, 1]], [2, "b", null])");
  const auto store = [&](const UpsertOptions& how) {
    return commit([&](auto& transaction) {
      return upsert(transaction, *stream(std::string(R"([1, "a", [1, 1]], [2, "b", [null, null]])")), how,
                    {});
    });
  };
  EXPECT_EQ(store({}).rows_unchanged, 1);
  const Lines before = everything();
  EXPECT_EQ(store({}).rows_unchanged, 2);
  EXPECT_EQ(everything(), before);
  EXPECT_EQ(store({.skip_unchanged = false}).rows_updated, 2);
}

TEST_F(FeedTest, ADeleteIsRememberedForTheStatedTime) {
  create_table();
  apply(R"([1, null, null, "d", 5, []])");
  apply(R"([2, null, null, "d", 5, []])", {.remember_ms = 1});
  for (const int64_t end = now_ms() + 1; now_ms() <= end;) std::this_thread::yield();
  EXPECT_EQ(apply(R"([1, "late", null, "u", 4, []], [2, "late", null, "u", 4, []])").rows_outdated, 1);
  EXPECT_THAT(flat_lines(), ElementsAre("2 late null null"));
}

TEST_F(FeedTest, WhatIsRememberedOutlastsAWiderKeyButNotTheRows) {
  create_table();
  const std::string first = R"([1, "first", null, "c", 1, []], [2, "first", null, "c", 2, []])";
  apply(first);
  apply(R"([1, null, null, "d", 3, []], [2, "second", null, "u", 4, []])");
  Schema wider = schema();
  wider.fields[0].type = types::int64();
  ++wider.schema_id;
  alter({table::update::AddSchema{wider}, table::update::SetCurrentSchema()});
  EXPECT_EQ(apply(first).rows_outdated, 2);

  commit([](auto& transaction) { return truncate(transaction, {}); });
  apply(first);
  EXPECT_THAT(flat_lines(), ElementsAre("2 first null null"));
}

TEST_F(FeedTest, ADeleteConflictsWithALateEventThatDidNotSeeIt) {
  create_table();
  const auto late = begin();
  upsert(*late, *stream(events(R"([1, "late", null, "u", 1, []])")),
         {.operation_column = "op", .ordering_column = "lsn"}, {});
  apply(R"([1, null, null, "d", 2, []])");
  EXPECT_THROW(late->commit(), ConflictError);
  EXPECT_THAT(tasks(), IsEmpty());
}

TEST_F(FeedTest, ManySmallCommitsLeaveFewSegments) {
  create_table();
  constexpr int kCommits = 40;
  int values = 0;
  for (int commit = 0; commit < kCommits; ++commit) {
    FeedMemory memory(state(), "", 3'600'000);
    memory.remember(fingerprint(std::to_string(commit)), {LastChange::Kind::kDeleted, "order"});
    SnapshotChange change;
    change.progress.values = memory.save();
    for (const ProgressValue& value : change.progress.values)
      values += (value.value ? 1 : 0) - (value.expected ? 1 : 0);
    const auto transaction = begin();
    transaction->apply(std::move(change));
    transaction->commit();
  }
  EXPECT_LE(values, 6);
  FeedMemory memory(state(), "", 1);
  const std::vector keys{fingerprint("0"), fingerprint("39"), fingerprint("40")};
  const std::vector<LastChange> changes = memory.recall(keys, "a");
  EXPECT_THAT((Lines{std::string(changes.at(0).order), std::string(changes.at(1).order),
                     std::string(changes.at(2).order)}),
              ElementsAre("order", "order", ""));
  EXPECT_THAT(memory.recall(keys, "z"), IsEmpty());
}

}  // namespace
}  // namespace bergy::rows
