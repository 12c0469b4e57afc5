// The key index gives what a scan gives, reads no data file once it is built, and keeps within its bounds.
#include <atomic>
#include <filesystem>
#include <numeric>
#include <random>

#include "base/formatted.h"
#include "base/runtime/cache.h"
#include "base/shortcuts.h"
#include "bergy/storage/forwarding_file_io.h"
#include "rows/index/key_index.h"
#include "rows/write/row_changes.h"
#include "rows/write/upsert.h"
#include "support/write_fixture.h"

namespace bergy::rows {
namespace {

using testing::ElementsAre;

/// Counts the reads of Parquet files. Local files get a version only some time after they are written; here
/// they have one at once.
class WatchedFiles final : public ForwardingFileIO {
 public:
  WatchedFiles() : ForwardingFileIO(local_file_io()) {}

  std::unique_ptr<InputFile> open(const std::string& location, std::optional<int64_t> size_hint) override {
    if (refuses_data && location.ends_with(".parquet")) throw IoError("access denied to " + location);
    return std::make_unique<Input>(*this, ForwardingFileIO::open(location, size_hint),
                                   location.ends_with(".parquet"));
  }

  std::atomic<int64_t> reads = 0;
  std::string version = "1";
  bool refuses_data = false;

 private:
  class Input final : public InputFile {
   public:
    Input(WatchedFiles& files, std::unique_ptr<InputFile> file, bool is_counted)
        : files_(files), file_(std::move(file)), is_counted_(is_counted) {}

    int64_t size() override { return file_->size(); }
    std::string version() override { return files_.version; }
    void read_at(int64_t offset, std::span<char> out) override {
      files_.reads += is_counted_ ? 1 : 0;
      file_->read_at(offset, out);
    }

   private:
    WatchedFiles& files_;
    std::unique_ptr<InputFile> file_;
    bool is_counted_;
  };
};

class KeyIndexTest : public test::WriteFixture {
 protected:
  using Operation = std::function<WriteResult(table::Transaction&)>;

  KeyIndexTest() {
    catalog_ = catalog::open({.uri = "dir:" + folder_.path()}, files_);
    cache::clear();
    // Or it would hide reads, and share the cache.
    disable_shortcuts("column_cache");
  }
  ~KeyIndexTest() override { disable_shortcuts(""); }

  void create_pairs(Properties properties = {}) {
    properties.insert({{"format-version", "3"},
                       {"write.merge.mode", "merge-on-read"},
                       {"write.delete.mode", "merge-on-read"}});
    create({.schema = {{{.name = "id", .type = types::int64(), .required = true},
                        {.name = "value", .type = types::int64()}}},
            .identifier_fields = {"id"},
            .properties = std::move(properties)});
  }

  /// With the ids from `first` up to `end`.
  data::BatchPtr pairs(int64_t first, int64_t end, int64_t step, int64_t value) const {
    std::vector<int64_t> ids;
    for (int64_t id = first; id < end; id += step) ids.push_back(id);
    const auto count = std::ssize(ids);
    return arrow::RecordBatch::Make(
        data::to_arrow_schema(schema()), count,
        {data::number_array(std::move(ids)), data::number_array(std::vector<int64_t>(count, value))});
  }

  template <typename Rows>
  WriteResult put(const Rows& rows, const UpsertOptions& how = {}) const {
    return commit([&](auto& transaction) { return upsert(transaction, *stream(rows), how, {}); });
  }

  int64_t reads_of(const std::function<void()>& work) const {
    const int64_t before = files_->reads;
    work();
    return files_->reads - before;
  }

  /// The counts and the rows that the operation would give, with the row ids that existed before.
  Lines rehearse(const Operation& operation, const std::string& off) const {
    disable_shortcuts(off);
    const auto transaction = begin();
    const int64_t first_new_id = transaction->state().metadata->next_row_id;
    const WriteResult result = operation(*transaction);
    const TableState table = transaction->state();
    Schema columns = table.metadata->schema();
    columns.fields.push_back(metadata_column(*table.metadata, field_ids::kRowId));
    const auto rows = read_table(
        table, plan_files(table, {.snapshot = table.metadata->current_snapshot()}).tasks, columns, {});
    Lines all = {formatted("+{} ~{} -{} ={} <{}", result.rows_inserted, result.rows_updated,
                           result.rows_deleted, result.rows_unchanged, result.rows_outdated)};
    while (const data::BatchPtr batch = data::next_batch(*rows.batches)) {
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        std::string& line = all.emplace_back();
        for (int index = 0; const Field& field : columns.fields) {
          const Value value = data::value_at(*batch->column(index++), row, field.type);
          if (field.id != field_ids::kRowId || (!value.is_null() && value.as_integer() < first_new_id))
            line += to_text(value, field.type) + " ";
        }
      }
    }
    std::ranges::sort(all);
    return all;
  }

  std::shared_ptr<WatchedFiles> files_ = std::make_shared<WatchedFiles>();
};

TEST_F(KeyIndexTest, ChangesOfEveryKindAgreeWithTheScan) {
  const std::vector<std::vector<std::string>> keys = {
      {"number"}, {"text"}, {"price", "flag"}, {"at.day"}, {"part", "text"}};
  for (unsigned seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    create({.schema = {{{.name = "number", .type = types::int32()},
                        {.name = "text", .type = types::string()},
                        {.name = "price", .type = types::decimal(9, 2)},
                        {.name = "flag", .type = types::boolean()},
                        {.name = "at", .type = types::struct_of({{.name = "day", .type = types::date()}})},
                        {.name = "part", .type = types::int32()},
                        {.name = "version", .type = types::int64()},
                        {.name = "op", .type = types::string()}}},
            .partition_by = {{.column = "part"}},
            .properties = {{"format-version", seed % 2 == 0 ? "2" : "3"},
                           {"write.format.default", seed == 7 ? "avro" : (seed == 8 ? "orc" : "parquet")},
                           {"write.delete.mode", "merge-on-read"},
                           {"write.merge.mode", seed % 3 == 2 ? "copy-on-write" : "merge-on-read"}}});
    const auto some_rows = [&](unsigned count) {
      Lines rows;
      while (rows.size() < count) {
        const int key = static_cast<int>(random() % 60) - 30;
        const unsigned version = random() % 3;
        const auto or_null = [&](const std::string& json) { return key == 0 ? "null" : json; };
        rows.push_back(formatted(R"([{}, {}, "{}.50", {}, {}, {}, {}, "{}"])",
                                 or_null(std::to_string(key * 70'000'000)),
                                 or_null(formatted("\"k{}\"", key)), key / 2, key % 2 == 0 ? "true" : "false",
                                 or_null(formatted("[{}]", key)), random() % 8 == 0 ? 1 : 0, version,
                                 random() % 6 == 0 ? "d" : "u"));
      }
      return join(rows, ", ");
    };
    append(some_rows(50));
    std::vector<SnapshotRef> past;
    for (int step = 0; step < 14; ++step) {
      SCOPED_TRACE(step);
      past.push_back(state().metadata->refs.at("main"));
      const unsigned choice = random() % 10;
      if (choice == 0) append(some_rows(10));
      if (choice == 1) alter({table::update::SetSnapshotRef{"main", past[random() % past.size()]}});
      if (step == 5 && seed % 4 == 0) alter({table::update::UpgradeFormatVersion{3}});
      if (step == 9) {
        Schema wider = schema();
        wider.fields[0].type = types::int64();
        wider.fields[2].type = types::decimal(20, 2);
        alter({table::update::AddSchema{wider}, table::update::SetCurrentSchema()});
      }
      const UpsertOptions how{.keys = keys[seed % keys.size()],
                              .operation_column = random() % 2 == 0 ? "op" : "",
                              .ordering_column = seed >= 5 && choice != 2 ? "version" : "",
                              .equality_deletes = choice == 2 && step > 5,
                              .missing_columns = MissingColumns::kKeep,
                              .remember_ms = 0};
      data::BatchPtr rows = test::json_batch(schema(), some_rows(1 + (random() % 30)));
      if (choice == 3) rows = data::unwrap(rows->RemoveColumn(seed % keys.size() == 0 ? 1 : 0));
      const Filter listed = where(
          formatted("{} IN ({}, {})", seed % 2 == 0 ? "number" : "text", seed % 2 == 0 ? "70000000" : "'k1'",
                    seed % 2 == 0 ? std::to_string(step * -70'000'000) : formatted("'k{}'", step)));
      const Operation operation = [&](table::Transaction& transaction) {
        return choice == 4 ? delete_where(transaction, listed, {})
                           : upsert(transaction, *stream(rows), how, {});
      };
      const Lines expected = rehearse(operation, "key_index, column_cache");
      ASSERT_EQ(rehearse(operation, "column_cache"), expected);
      ASSERT_EQ(rehearse(operation, "column_cache"), expected);
      commit(operation);
    }
  }
}

TEST_F(KeyIndexTest, NoDataFileIsReadAfterTheFirstBatch) {
  create_pairs();
  append(pairs(0, 100'000, 1, 0));
  EXPECT_GT(reads_of([&] { put(pairs(0, 100'000, 1000, 1)); }), 0);
  const auto only_first_file = where("value = 0");
  // The file of the first batch is read once too, so it is taken away.
  commit([&](auto& transaction) { return delete_where(transaction, where("value = 1"), {}); });
  WriteResult result;
  EXPECT_EQ(reads_of([&] { result = put(pairs(0, 100'000, 500, 2)); }), 0);
  EXPECT_EQ(result.rows_updated, 100);
  EXPECT_EQ(result.rows_inserted, 100);

  const Operation remove = [&](auto& transaction) {
    return delete_where(transaction, where("id IN (99998, 99999, 100000)"), {});
  };
  EXPECT_EQ(reads_of([&] { result = commit(remove); }), 0);
  EXPECT_EQ(result.rows_deleted, 2);
  EXPECT_EQ(read(only_first_file)->num_rows(), 100'000 - 202);
}

TEST_F(KeyIndexTest, RowsThatAreOftenUnchangedAreComparedWithoutReading) {
  create_pairs();
  append(pairs(0, 50'000, 1, 0));
  for (const int64_t first : {1, 2}) EXPECT_EQ(put(pairs(first, 50'000, 1000, 0)).rows_unchanged, 50);
  WriteResult result;
  const data::BatchPtr mixed = data::concatenate({pairs(3, 50'000, 1000, 0), pairs(4, 50'000, 5000, 7)});
  EXPECT_EQ(reads_of([&] { result = put(mixed); }), 0);
  EXPECT_EQ(result.rows_unchanged, 50);
  EXPECT_EQ(result.rows_updated, 10);
}

TEST_F(KeyIndexTest, AFileOfManyPartsKeepsItsPositions) {
  create_pairs({{"write.parquet.compression-codec", "uncompressed"},
                {"write.parquet.row-group-size-bytes", "3000000"}});
  std::mt19937_64 random(1);
  std::vector<int64_t> ids(1'500'000);
  for (int64_t& id : ids) id = static_cast<int64_t>(random());
  const auto rows_of = [&](const std::vector<int64_t>& some, int64_t value) {
    return arrow::RecordBatch::Make(
        data::to_arrow_schema(schema()), std::ssize(some),
        {data::number_array(some), data::number_array(std::vector<int64_t>(some.size(), value))});
  };
  append(rows_of(ids, 0));
  ASSERT_GT(split_tasks(tasks()).size(), 1);
  Lines expected;
  for (const int64_t batch : {1, 2}) {
    std::vector<int64_t> some;
    for (size_t row = batch; row < ids.size(); row += 10'007) {
      some.push_back(ids[row]);
      expected.push_back(formatted("{} {} {}", ids[row], batch, row));
    }
    EXPECT_EQ(put(rows_of(some, batch)).rows_updated, std::ssize(some));
  }
  std::ranges::sort(expected);
  EXPECT_EQ(lines(where("value > 0"), {field_ids::kRowId}), expected);
  EXPECT_EQ(read()->num_rows(), std::ssize(ids));
}

TEST_F(KeyIndexTest, KeysThatShareAHashAreToldApart) {
  const std::vector<uint32_t> hashes = [&] {
    create_pairs();
    return hash_rows(std::array{pairs(0, 400'000, 1, 0)->column(0)});
  }();
  std::vector<int> ids(hashes.size());
  std::iota(ids.begin(), ids.end(), 0);
  const auto hash_of = [&](int id) { return hashes[id]; };
  std::ranges::sort(ids, {}, hash_of);
  const auto twins = std::ranges::adjacent_find(ids, {}, hash_of);
  ASSERT_NE(twins, ids.end());

  append(formatted("[-1, 0], [{}, 0], [400000, 0]", twins[0]));
  put("[-1, 1], [400000, 1]");
  EXPECT_EQ(commit([&](auto& transaction) {
              return delete_where(transaction, where(formatted("id = {}", twins[1])), {});
            }).rows_deleted,
            0);
  EXPECT_EQ(put(formatted("[{}, 1]", twins[1])).rows_inserted, 1);
  EXPECT_THAT(lines(where("value = 0")), ElementsAre(formatted("{} 0", twins[0])));
}

TEST_F(KeyIndexTest, ADeleteMayListAKeyOfTheWrongLength) {
  create({.schema = {{{.name = "id", .type = types::fixed(2), .required = true}}},
          .identifier_fields = {"id"},
          .properties = {{"write.delete.mode", "merge-on-read"}}});
  append(R"(["aa"], ["bb"], ["cc"], ["zz"])");
  for (const char* key : {"aa", "bb", "cc"}) {
    const Filter listed = Filter::test(Op::kIn, schema().fields[0], {key, "d"});
    EXPECT_EQ(commit([&](auto& transaction) { return delete_where(transaction, listed, {}); }).rows_deleted,
              1);
  }
  EXPECT_EQ(lines().size(), 1);
}

TEST_F(KeyIndexTest, ItTellsNothingToWhoCannotReadTheFile) {
  create_pairs();
  append(pairs(0, 10, 1, 0));
  for (int time = 0; time < 3; ++time) EXPECT_EQ(put(pairs(0, 10, 1, 0)).rows_unchanged, 10);
  const auto refusing = std::make_shared<WatchedFiles>();
  refusing->refuses_data = true;
  catalog_ = catalog::open({.uri = "dir:" + folder_.path()}, refusing);
  EXPECT_ERROR(put(pairs(0, 10, 1, 0)), IoError, "access denied");
}

TEST_F(KeyIndexTest, AFileThatWasReplacedIsReadAgain) {
  create_pairs();
  append("[1, 0], [2, 0], [3, 0]");
  const std::string path = tasks().at(0).file.path;
  put("[1, 0], [3, 0]");
  const SnapshotRef before = state().metadata->refs.at("main");
  append("[3, 0], [1, 0], [2, 0]");
  std::filesystem::copy_file(tasks().at(1).file.path, path,
                             std::filesystem::copy_options::overwrite_existing);
  alter({table::update::SetSnapshotRef{"main", before}});
  files_->version = "2";
  put("[1, 5]");
  EXPECT_THAT(lines(), ElementsAre("1 5", "2 0", "3 0"));
}

TEST_F(KeyIndexTest, ItLeavesAloneFilesWithNoVersionAndThoseThatAreHardlyRead) {
  create_pairs();
  append(pairs(0, 10'000, 1, 0));
  put(pairs(0, 100, 1, 0));
  EXPECT_EQ(cache::bytes_held(), 0);
  files_->version = "";
  put(pairs(0, 10'000, 100, 0));
  EXPECT_EQ(cache::bytes_held(), 0);
  files_->version = "1";
  put(pairs(0, 100, 1, 0));
  EXPECT_GT(cache::bytes_held(), 10'000);
}

TEST_F(KeyIndexTest, PastItsBudgetItScans) {
  create_pairs();
  for (int64_t file = 0; file < 6; ++file) append(pairs(file, 180'000, 6, 0));
  const Runtime::Scope scope(Runtime::process().share({.limits = {.memory_limit = 8 << 20}}));
  for (int64_t batch = 1; batch < 5; ++batch) {
    EXPECT_EQ(put(pairs(0, 180'000, 1801, batch)).rows_updated, 100);
    EXPECT_THAT(cache::bytes_held(), testing::AllOf(testing::Gt(150'000), testing::Le(512 << 10)));
  }
  EXPECT_EQ(read()->num_rows(), 180'000);
}

TEST_F(KeyIndexTest, ItForgetsFilesThatWereRewritten) {
  create_pairs({{"write.merge.mode", "copy-on-write"}});
  append(pairs(0, 150'000, 1, 0));
  put(pairs(0, 150'000, 1000, 1));
  const int64_t first = cache::bytes_held();
  for (int64_t batch = 2; batch < 6; ++batch) put(pairs(batch, 150'000, 1000, batch));
  EXPECT_LT(cache::bytes_held(), 2 * first);
}

TEST(PackedColumnTest, GivesBackWhatItWasGiven) {
  const std::vector<std::pair<std::shared_ptr<arrow::DataType>, std::string>> columns = {
      {arrow::int64(), "[9223372036854775807, -9223372036854775808, null, 0, -9223372036854775808]"},
      {arrow::int64(), "[9223372036854775806, 9223372036854775807, -9223372036854775808, 5, 6]"},
      {arrow::int32(), "[2147483647, -2147483648, null, -1, 70000]"},
      {arrow::date32(), "[7, 8, 9, null, null]"},
      {arrow::timestamp(arrow::TimeUnit::MICRO), "[1, 300, 300, 70000, 2]"},
      {arrow::utf8(), R"(["a", "", null, "dd", "e"])"},
      {arrow::boolean(), "[true, null, false, false, true]"},
      {arrow::float64(), "[0.5, null, -0.0, 1, 2]"}};
  for (const auto& [type, json] : columns) {
    const data::ArrayPtr values = test::json_array(type, json);
    PackedColumn column;
    column.append(values->Slice(0, 3));
    column.append(values->Slice(3));
    EXPECT_TRUE(column.take(std::array<uint32_t, 5>{0, 1, 2, 3, 4})->Equals(values)) << json;
    EXPECT_TRUE(column.take(std::array<uint32_t, 1>{4})->Equals(values->Slice(4))) << json;
  }
}

TEST(HashedRowsTest, FindsEveryRowOfAHashAtEverySize) {
  std::mt19937 random(1);
  for (const size_t size : {0, 1, 2, 7, 8, 9, 33, 1024, 5000}) {
    std::vector<uint32_t> hashes(size);
    for (uint32_t& hash : hashes) hash = random() % 4 == 0 ? UINT32_MAX - (random() % 2 * 100'000) : random();
    const HashedRows table(hashes);
    std::vector<uint32_t> all(size);
    std::iota(all.begin(), all.end(), 0);
    EXPECT_EQ(table.candidates(hashes), all);
    if (size == 0) continue;
    std::erase_if(all, [&](uint32_t row) { return hashes[row] != hashes.back(); });
    EXPECT_EQ(table.candidates(std::array{hashes.back(), hashes.back()}), all);
  }
}

}  // namespace
}  // namespace bergy::rows
