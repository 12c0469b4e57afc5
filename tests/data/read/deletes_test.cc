#include "data/read/deletes/deletes.h"

#include <map>
#include <random>

#include "data/read/deletes/equality_keys.h"
#include "task_fixture.h"

namespace bergy::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Deletes : public TaskTest {
 protected:
  static DataFile at(int64_t sequence_number, DataFile file) {
    file.data_sequence_number = sequence_number;
    return file;
  }
  DataFile data_file(const std::string& rows, const ParquetSettings& settings = {}) {
    return at(1, files.parquet(metadata.schema().fields, rows, settings));
  }
  Lines left(const DataFile& file, const std::vector<DataFile>& deletes) const {
    return read(task_of(file, deletes), request());
  }

  const Field id{1, "id", types::int64()};
};

TEST_F(Deletes, PositionsCountFromTheStartOfTheFile) {
  evolve({id});
  const DataFile file = data_file(count_to(300), {100});
  for (const DataFile& deletes :
       {files.position_deletes({{"/other", 251}, {file.path, 250}, {file.path, 250}, {file.path, 999}}),
        files.vectors({{file, {250}}})[0]}) {
    const Lines rows = read(task_of(file, {deletes}), request("id >= 200", {"id", "_pos"}));
    ASSERT_EQ(rows.size(), 99);
    EXPECT_EQ(rows[49], "249|249");
    EXPECT_EQ(rows[50], "251|251");
  }
}

TEST_F(Deletes, RowsCanBeCountedWithoutColumnsOrPickedByPosition) {
  evolve({id});
  const DataFile file = data_file(count_to(300), {100});
  const ScanTask task = task_of(file, {files.position_deletes({{file.path, 1}}),
                                       files.position_deletes({{file.path, 1}, {file.path, 299}})});
  EXPECT_EQ(read(task, data::ReadRequest()).size(), 298);
  data::ReadRequest some = request();
  some.only_positions = std::make_shared<PositionSet>(PositionSet{0, 1, 200});
  EXPECT_THAT(read(task, some), ElementsAre("0", "200"));
}

TEST_F(Deletes, VectorsInOnePuffinFileAreToldApart) {
  evolve({id});
  const DataFile a = data_file(count_to(4));
  const DataFile b = data_file(count_to(4));
  const std::vector<DataFile> vectors = files.vectors({{a, {1, 3}}, {b, {0}}});
  scan = new_scan();
  const ScanTask first = task_of(a, {vectors[0]});
  EXPECT_THAT(read(first, request()), ElementsAre("0", "2"));
  EXPECT_THAT(left(b, {vectors[1]}), ElementsAre("1", "2", "3"));
}

TEST_F(Deletes, EachFileIsReadOnceAScan) {
  evolve({id});
  const DataFile file = data_file(count_to(3));
  const ScanTask task = task_of(
      file, {files.position_deletes({{file.path, 0}}), at(2, files.equality_deletes({id}, {1}, "[[2]]"))});
  scan = new_scan();
  EXPECT_THAT(read(task, request()), ElementsAre("1"));
  for (const auto& deletes : task.deletes) std::filesystem::remove(deletes->path);
  EXPECT_EQ(*data::deleted_positions(*scan, task), (PositionSet{0, 2}));
  scan = new_scan();
  EXPECT_ERROR(read(task, request()), NotFoundError, task.deletes[0]->path);
}

TEST_F(Deletes, DamagedDeleteFilesAreErrors) {
  evolve({id, {2, "v", types::int32()}});
  const DataFile file = data_file("[[1, null]]");
  const DataFile vector = files.vectors({{file, {0}}})[0];
  write_file(vector.path, read_file(vector.path).substr(0, 20));
  EXPECT_ERROR(left(file, {vector}), CorruptFileError, vector.path);
  DataFile positions = files.position_deletes({{file.path, 0}});
  positions.record_count = 2;
  EXPECT_ERROR(left(file, {positions}), CorruptFileError, positions.path);
  EXPECT_ERROR(left(file, {at(2, files.equality_deletes({id}, {2}, "[[1]]"))}), CorruptFileError,
               "lacks its key field v");
}

TEST_F(Deletes, NullKeysMatchOnlyNulls) {
  const Field k{1, "k", types::string()};
  evolve({k});
  const DataFile file = data_file(R"([["a"], [""], [null]])");
  EXPECT_THAT(left(file, {at(2, files.equality_deletes({k}, {1}, R"([["a"]])"))}), ElementsAre("", "null"));
  EXPECT_THAT(left(file, {at(2, files.equality_deletes({k}, {1}, "[[null]]"))}), ElementsAre("a", ""));
}

TEST_F(Deletes, KeysAreMatchedByIdInAnyOrderAndInSeveralSets) {
  const Field a{2, "a", types::string()};
  const Field b{3, "b", types::string()};
  evolve({id, a, b});
  const DataFile file =
      data_file(R"([[1, "x", "yz"], [2, "xy", "z"], [3, "p", null], [4, "p", "q"], [5, "p", "r"]])");
  EXPECT_THAT(left(file, {at(2, files.equality_deletes({b, a}, {3, 2}, R"([["yz", "x"]])")),
                          at(3, files.equality_deletes({a, b}, {2, 3}, R"([["p", null]])")),
                          at(3, files.equality_deletes({id}, {1}, "[[5]]"))}),
              ElementsAre("2|xy|z", "4|p|q"));
}

TEST_F(Deletes, KeysApplyThoughUnnamedPromotedOrDropped) {
  const Field v{2, "v", types::int32()};
  evolve({{1, "id", types::int32()}, v});
  const DataFile file = data_file("[[1, 10], [2, 20]]");
  evolve({id, v});
  const ScanTask task = task_of(file, {at(2, files.equality_deletes({id, v}, {1}, "[[1, 99]]"))});
  EXPECT_THAT(read(task, request("v < 50", {"v"})), ElementsAre("20"));
  evolve({v});
  EXPECT_THAT(read(task, request("v < 50")), ElementsAre("20"));
  EXPECT_THAT(read(task, {metadata.schema(0)}), ElementsAre("2|20"));
}

TEST_F(Deletes, KeysMayBeNestedOrNewerThanTheFile) {
  const Field s{2, "s", types::struct_of({{3, "k", types::int32(), true}})};
  evolve({id, s});
  const DataFile file = data_file("[[1, [0]], [2, null]]");
  EXPECT_THAT(left(file, {at(2, files.equality_deletes({s}, {3}, "[[null]]"))}), ElementsAre("1|{0}"));
  const Field added{4, "added", types::int32(), false, "", 42};
  evolve({id, added});
  EXPECT_THAT(left(file, {at(2, files.equality_deletes({added}, {4}, "[[42]]"))}), IsEmpty());
}

TEST_F(Deletes, OneScanKeepsSequenceNumbersAndPartitionsApart) {
  evolve({id, {2, "p", types::string()}});
  metadata.specs = {{0, {{2, 1000, "p"}}}};
  const auto in = [](const char* partition, int64_t sequence_number, DataFile file) {
    file.partition = {partition};
    return at(sequence_number, std::move(file));
  };
  const DataFile rows = files.parquet({id}, count_to(3));
  const DataFile first = in("a", 2, files.equality_deletes({id}, {1}, "[[0]]"));
  const DataFile second = in("a", 3, files.equality_deletes({id}, {1}, "[[1]]"));
  const ScanTask oldest = task_of(in("a", 1, rows), {first, second});
  scan = new_scan();
  EXPECT_THAT(read(oldest, request()), ElementsAre("2|a"));
  EXPECT_THAT(left(in("a", 2, rows), {second}), ElementsAre("0|a", "2|a"));
  EXPECT_THAT(left(in("b", 1, rows), {in("b", 2, files.equality_deletes({id}, {1}, "[[2]]"))}),
              ElementsAre("0|b", "1|b"));
}

TEST(EqualityKeys, AgreeWithAPlainMap) {
  std::mt19937_64 random(7);
  for (int round = 0; round < 40; ++round) {
    const Type type = round % 4 == 0 ? types::string() : round % 4 == 1 ? types::int32() : types::int64();
    const uint64_t stride = round % 8 < 4 ? 1 : round % 4 == 1 ? 4096 : uint64_t{1} << 58;
    const auto draw = [&](size_t count) {
      std::vector<Value> keys(count);
      for (Value& key : keys) {
        const auto number = static_cast<int64_t>(((random() % 200) - 100) * stride);
        if (random() % 30 != 0) key = type == types::string() ? Value(std::to_string(number)) : Value(number);
      }
      return keys;
    };
    data::EqualityKeys keys;
    std::map<std::string, int64_t> deleted_at;
    for (int step = 0; step < 5; ++step) {
      const auto sequence_number = static_cast<int64_t>(2 + (random() % 3));
      const std::vector<Value> added = draw(random() % 30);
      keys.add(std::array{data::array_of(added, type)}, sequence_number);
      for (const Value& key : added)
        deleted_at[show(key, type)] = std::max(deleted_at[show(key, type)], sequence_number);

      const auto written_at = static_cast<int64_t>(random() % 5);
      const std::vector<Value> probed = draw(100);
      std::vector<uint32_t> expected;
      for (uint32_t row = 0; row < probed.size(); ++row) {
        if (deleted_at[show(probed[row], type)] > written_at) expected.push_back(row);
      }
      std::vector<uint32_t> found;
      keys.find_deleted(std::array{data::array_of(probed, type)}, written_at, found);
      std::ranges::sort(found);
      ASSERT_EQ(found, expected) << "round " << round;
    }
  }
}

}  // namespace
}  // namespace bergy::test
