#include "rows/write/table_writer.h"

#include <atomic>
#include <numeric>
#include <thread>

#include "bergy/storage/forwarding_file_io.h"
#include "support/write_fixture.h"

namespace bergy::rows {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

/// Counts the files that are open at once, and fails to write after a number of them.
class WatchedIO : public ForwardingFileIO {
 public:
  WatchedIO() : ForwardingFileIO(local_file_io()) {}

  std::unique_ptr<OutputFile> create(const std::string& location) override {
    return std::make_unique<File>(*this, ForwardingFileIO::create(location), --files_left < 0);
  }

  std::atomic<int> files_left = INT32_MAX;
  std::atomic<int> most_open = 0;

 private:
  class File : public OutputFile {
   public:
    File(WatchedIO& io, std::unique_ptr<OutputFile> file, bool full)
        : io_(io), file_(std::move(file)), full_(full) {
      io_.most_open = std::max(io_.most_open.load(), ++io_.open_);
    }
    ~File() override { --io_.open_; }
    void write(std::string_view bytes) override {
      if (full_) throw IoError("the disk is full");
      file_->write(bytes);
    }
    void close() override { file_->close(); }

   private:
    WatchedIO& io_;
    std::unique_ptr<OutputFile> file_;
    bool full_;
  };

  std::atomic<int> open_ = 0;
};

class TableWriterTest : public test::WriteFixture {
 protected:
  void create_partitioned(const Type& type, const std::string& term) {
    create({.schema = {{{.name = "p", .type = type}}}, .partition_by = {PartitionTerm::parse(term)}});
  }

  /// The columns `id`, `p` and `padding`.
  void create_numbers(std::vector<PartitionTerm> partition_by, std::vector<SortTerm> sort_by = {},
                      Properties properties = {}) {
    create({.schema = {{{.name = "id", .type = types::int64()},
                        {.name = "p", .type = types::int64()},
                        {.name = "padding", .type = types::string()}}},
            .partition_by = std::move(partition_by),
            .sort_by = std::move(sort_by),
            .properties = std::move(properties)});
    schema_ = data::to_arrow_schema(schema());
  }

  data::BatchPtr numbers(int64_t first, int64_t count, const std::function<int64_t(int64_t)>& p,
                         size_t padding = 0) const {
    std::vector<int64_t> ids(count);
    std::iota(ids.begin(), ids.end(), first);
    std::vector<int64_t> values(count);
    std::ranges::transform(ids, values.begin(), p);
    return arrow::RecordBatch::Make(
        schema_, count,
        {data::number_array(ids), data::number_array(values),
         data::constant_array(std::string(padding, 'x'), types::string(), count)});
  }

  TableState watched() const {
    TableState table = state();
    table.io = io_;
    return table;
  }

  void commit_files(TableWriter& writer) {
    commit([&](auto& transaction) { return rows::append(transaction, writer.finish(), {}); });
  }

  std::vector<int64_t> column(int index) const {
    const data::BatchPtr rows = read();
    const auto* values = rows->column_data(index)->GetValues<int64_t>(1);
    return {values, values + rows->num_rows()};
  }

  std::vector<Value> partitions() const {
    std::vector<Value> values;
    for (const ScanTask& task : tasks()) values.push_back(task.file.partition.at(0));
    return values;
  }

  static std::vector<int64_t> count_to(int64_t end) {
    std::vector<int64_t> all(end);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<WatchedIO> io_ = std::make_shared<WatchedIO>();
};

TEST_F(TableWriterTest, GroupsByValueAndNotByPath) {
  create_partitioned(types::string(), "p");
  append(R"([null], ["null"], [""], ["../x"], ["a/b"], ["a=b"], ["50%"], ["null"])");
  EXPECT_THAT(partitions(), UnorderedElementsAre(Value(), "null", "", "../x", "a/b", "a=b", "50%"));
  EXPECT_EQ(read(where("p IS NULL"))->num_rows(), 1);
  EXPECT_THAT(lines(where("p = '../x'")), ElementsAre("../x"));
  EXPECT_THAT(folder_.files(".parquet"), testing::Each(testing::ContainsRegex("t/data/p=[^/]*/[^/]*$")));

  create_partitioned(types::float64(), "p");
  append(data::batch_of(schema(),
                        std::vector<std::vector<Value>>{{std::nan("1")}, {-std::nan("2")}, {0.0}, {-0.0}}));
  EXPECT_THAT(partitions(), UnorderedElementsAre(std::nan(""), 0.0, -0.0));
}

TEST_F(TableWriterTest, TransformsGiveTheSpecificationsValues) {
  const std::string new_years_eve = R"(["2023-12-31 20:00:00"], ["1969-12-31 23:59:59.999999"], [null])";
  const std::vector<std::tuple<Type, std::string, std::string, std::vector<Value>>> cases = {
      {types::timestamp(), "year(p)", new_years_eve, {53, -1, {}}},
      {types::timestamp(), "month(p)", new_years_eve, {647, -1, {}}},
      {types::timestamp(), "day(p)", new_years_eve, {19722, -1, {}}},
      {types::timestamptz(), "hour(p)", "[1704052800000000]", {473348}},
      {types::int32(), "truncate(10, p)", "[null], [-1], [-10], [9]", {{}, -10, 0}},
      {types::decimal(5, 2), "truncate(50, p)", R"(["-0.05"])", {Decimal{-50, 2}}},
      {types::string(), "truncate(2, p)", R"(["😀é中"], ["😀é"])", {"😀é"}},
      {types::decimal(5, 2), "bucket(16, p)", R"(["-1.28"])", {13}},
      {types::string(), "bucket(16, p)", R"(["iceberg"], [null])", {1210000089 % 16, {}}},
      {types::boolean(), "p", "[true], [false], [true]", {true, false}},
      {types::int32(), "void(p)", "[1], [2]", {Value()}},
  };
  for (const auto& [type, term, rows, expected] : cases) {
    create_partitioned(type, term);
    append(rows);
    EXPECT_THAT(partitions(), testing::UnorderedElementsAreArray(expected)) << term;
  }
  create_partitioned(types::int32(), "truncate(10000, p)");
  EXPECT_ERROR(append("[-2147483648]"), InvalidInputError, "column 'p'");
}

TEST_F(TableWriterTest, UnsortedRowsFromManyThreadsMakeOneFileAPartition) {
  constexpr int64_t kPartitions = 300;
  create_numbers({PartitionTerm::parse("p")});
  TableWriter writer(watched(), {.memory_limit = 1 << 20, .spill_directory = folder_ / "spill"});
  std::atomic<int64_t> next = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int batch = 0; batch < 10; ++batch) {
          writer.write(numbers(next.fetch_add(1500), 1500, [](int64_t id) { return id * 7 % kPartitions; }));
        }
      });
    }
  }
  commit_files(writer);
  EXPECT_EQ(tasks().size(), kPartitions);
  EXPECT_LE(io_->most_open, std::thread::hardware_concurrency());
  std::vector<int64_t> ids = column(0);
  std::ranges::sort(ids);
  EXPECT_EQ(ids, count_to(next));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "spill"));
}

TEST_F(TableWriterTest, StreamsLargePartitionsInOrderWithoutSpilling) {
  create_numbers({PartitionTerm::parse("p")});
  test::write_file(folder_ / "no-spilling", "");
  TableWriter writer(watched(), {.memory_limit = 40 << 20, .spill_directory = folder_ / "no-spilling"});
  for (int64_t first = 0; first < 60'000; first += 1000)
    writer.write(numbers(first, 1000, [](int64_t) { return 0; }, 1000));
  EXPECT_EQ(io_->most_open, 1);
  commit_files(writer);
  EXPECT_EQ(tasks().size(), 1);
  EXPECT_EQ(column(0), count_to(60'000));
}

TEST_F(TableWriterTest, ClusteredInputClosesThePartitionsThatItHasLeft) {
  create_numbers({PartitionTerm::parse("p")});
  TableWriter writer(watched(), {.memory_limit = 15 << 20});
  for (int64_t first = 0; first < 60'000; first += 1000) {
    writer.write(numbers(first, 1000, [](int64_t id) { return id / 15'000 % 3; }, 1000));
  }
  EXPECT_EQ(io_->most_open, 1);
  commit_files(writer);
  EXPECT_LE(tasks().size(), 6);
  std::vector<int64_t> ids = column(0);
  std::ranges::sort(ids);
  EXPECT_EQ(ids, count_to(60'000));
}

TEST_F(TableWriterTest, FollowsTheSortOrderAcrossSpillsAndFiles) {
  create_numbers({}, {{.column = "p", .descending = true}}, {{"write.target-file-size-bytes", "100000"}});
  TableWriter writer(state(), {.memory_limit = 1 << 20});
  for (int64_t first = 0; first < 50'000; first += 5000) {
    writer.write(numbers(first, 5000, [](int64_t id) { return id * 7919 % 50'000; }));
  }
  commit_files(writer);
  std::vector<int64_t> expected = count_to(50'000);
  std::ranges::reverse(expected);
  EXPECT_EQ(column(1), expected);
  EXPECT_GT(tasks().size(), 1);
  EXPECT_EQ(tasks().front().file.sort_order_id, state().metadata->default_sort_order_id);
}

TEST_F(TableWriterTest, SortsByTransformsWithNullsWhereAsked) {
  create_numbers({}, {{.column = "p", .transform = Transform::parse("truncate[10]"), .nulls_first = false},
                      {.column = "id", .descending = true}});
  append(R"([1, null, ""], [2, 11, ""], [3, 19, ""], [4, -1, ""], [5, null, ""])");
  EXPECT_THAT(column(0), ElementsAre(4, 3, 2, 5, 1));
}

TEST_F(TableWriterTest, AStorageFailureLeavesNoFileOrFolder) {
  for (const char* format : {"parquet", "orc", "avro"}) {
    create_numbers({PartitionTerm::parse("p"), PartitionTerm::parse("bucket(2, id)")}, {},
                   {{"write.format.default", format}});
    const Lines before = everything();
    for (const int files : {0, 3}) {
      io_->files_left = files;
      const auto write = [&] {
        TableWriter writer(watched(), {});
        writer.write(numbers(0, 100, [](int64_t id) { return id % 5; }));
        writer.finish();
      };
      EXPECT_ERROR(write(), IoError, "the disk is full");
      EXPECT_EQ(everything(), before) << format;
    }
  }
}

TEST_F(TableWriterTest, CancellingAtAnyMomentLeavesNothing) {
  create_numbers({PartitionTerm::parse("p")});
  const Lines before = everything();
  int cancellations = 0;
  for (bool done = false; !done;) {
    std::atomic<int> checks_left = cancellations;
    try {
      append(numbers(0, 10, [](int64_t id) { return id % 3; }),
             {.cancelled = [&] { return --checks_left < 0; }});
      done = true;
    } catch (const CancelledError&) {
      ++cancellations;
      EXPECT_EQ(everything(), before);
    }
  }
  EXPECT_GT(cancellations, 3);
  EXPECT_EQ(lines().size(), 10);
}

TEST_F(TableWriterTest, ABadBatchFailsEveryLaterCall) {
  create_numbers({});
  TableWriter writer(state(), {});
  writer.write(test::json_batch({arrow::field("id", arrow::float64())}, "[1.5]"));
  EXPECT_ERROR(writer.finish(), InvalidInputError, "1.5 does not fit column 'id'");
  EXPECT_ERROR(writer.finish(), InvalidInputError, "1.5 does not fit column 'id'");
}

TEST_F(TableWriterTest, NoRowsMakeNoSnapshot) {
  create_numbers({});
  EXPECT_EQ(append("").files_added, 0);
  EXPECT_THAT(state().metadata->snapshots, testing::IsEmpty());
}

}  // namespace
}  // namespace bergy::rows
