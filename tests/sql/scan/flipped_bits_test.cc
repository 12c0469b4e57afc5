// What a flipped bit in each kind of file does to queries, by both readers, and to a deep check.

#include "support/flipped_bits.h"
#include "base/formatted.h"
#include "maintain/check/check.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

constexpr const char* kNestedRows =
    "SELECT i AS id, md5(i::STRING) AS s, (i % 3)::STRING AS kind, i / 7 AS d, (i / 4)::DECIMAL(9, 2) AS "
    "price, "
    "if(i % 5 = 0, NULL, [i, i * i]) AS l, MAP {'k' || i: i} AS m FROM range(60) r(i)";

class FlippedBitsTest : public SqlTest {
 protected:
  void create(const std::string& properties, const std::string& query = kNestedRows) {
    run(formatted("CREATE TABLE t TBLPROPERTIES ({}) AS {}", properties, query));
  }

  std::string path_from(const std::string& query) {
    const std::string location = row(query);
    return location.substr(location.find(warehouse.path()));
  }
  std::string data_file() { return path_from("SELECT file_path FROM t.data_files"); }

  /// Nothing if it is refused, with an error that names `path`.
  std::optional<Rows> read(const std::string& query, const std::string& path) {
    try {
      return sorted(query);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr(path));
      return std::nullopt;
    }
  }

  bool check_finds(const std::string& path) {
    const maintain::Job job{catalog::open({.warehouse = warehouse.path()}), {{"default"}, "t"}};
    return std::ranges::any_of(
        maintain::check_table(job, job.load(), true).findings,
        [&](const auto& finding) { return finding.code == "damaged-file" && finding.file.ends_with(path); });
  }

  void expect_no_wrong_rows(const std::string& path, const std::string& query = "FROM t") {
    const Rows right = sorted(query);
    for_flipped_bits(path, 60, [&] {
      const std::optional<Rows> found = read(query, path);
      EXPECT_TRUE(found ? *found == right : check_finds(path));
    });
  }
};

class FlippedDataTest : public FlippedBitsTest, public testing::WithParamInterface<const char*> {};

TEST_P(FlippedDataTest, GivesNoWrongRows) {
  create(GetParam());
  expect_no_wrong_rows(data_file());
}

INSTANTIATE_TEST_SUITE_P(
    Formats, FlippedDataTest,
    testing::Values("'write.format.default' = 'parquet'",
                    "'write.parquet.compression-codec' = 'uncompressed'",
                    "'write.parquet.compression-codec' = 'snappy', 'write.parquet.page-version' = 'v2'",
                    "'write.format.default' = 'orc'",
                    "'write.format.default' = 'orc', 'write.orc.compression-codec' = 'none'",
                    "'write.format.default' = 'avro'",
                    "'write.format.default' = 'avro', 'write.avro.compression-codec' = 'zstd'",
                    "'write.format.default' = 'avro', 'write.avro.compression-codec' = 'snappy'"));

TEST_F(FlippedBitsTest, InABloomFilterOrStatisticsHideNoRows) {
  create(
      "'write.parquet.bloom-filter-enabled.column.id' = 'true', 'write.parquet.bloom-filter-ndv.column.id' = "
      "'8'",
      "SELECT i AS id FROM range(8) r(i)");
  expect_no_wrong_rows(data_file(), "FROM t WHERE id = 5");
}

TEST_F(FlippedBitsTest, InAPlainFileGiveNoWrongRows) {
  create("'write.parquet.row-group-limit' = '2000'", "SELECT i, md5(i::STRING) AS s FROM range(6000) r(i)");
  const std::string path = data_file();
  const std::string query = formatted("SELECT i, s, file_row_number FROM '{}' WHERE i >= 2500", path);
  const Rows right = sorted(query);
  ASSERT_EQ(right.size(), 3500);
  for (const bool has_only_page_checksums : {false, true}) {
    if (has_only_page_checksums) hide_bergys_checksums(path);
    const size_t bit = 8 * read_file(path).size() * 3 / 4;
    flip_bit(path, bit);
    EXPECT_ERROR(run(query), CorruptFileError, path);
    EXPECT_EQ(row(formatted("SELECT count(s) FROM '{}' WHERE i < 10", path)), "10");
    flip_bit(path, bit);
    EXPECT_EQ(sorted(query), right);
  }
}

TEST_F(FlippedBitsTest, InPositionDeletesBringNoRowsBack) {
  create("'format-version' = '2', 'write.delete.mode' = 'merge-on-read'");
  run("DELETE FROM t WHERE id % 3 = 1");
  expect_no_wrong_rows(path_from("SELECT file_path FROM t.delete_files"));
}

TEST_F(FlippedBitsTest, InADeletionVectorBringNoRowsBack) {
  create("'format-version' = '3', 'write.delete.mode' = 'merge-on-read'");
  run("DELETE FROM t WHERE id % 3 = 1");
  expect_no_wrong_rows(path_from("SELECT file_path FROM t.delete_files"));
}

TEST_F(FlippedBitsTest, InAManifestOrItsListAreRefused) {
  create("'format-version' = '2'");
  for (const std::string& path :
       {path_from("SELECT path FROM t.manifests"), path_from("SELECT manifest_list FROM t.snapshots")}) {
    const Rows right = sorted("FROM t.entries");
    for_flipped_bits(path, 150, [&] { EXPECT_EQ(read("FROM t.entries", path).value_or(right), right); });
  }
}

TEST_F(FlippedBitsTest, InADroppedColumnAreFoundByADeepCheck) {
  create("'write.parquet.compression-codec' = 'uncompressed'",
         "SELECT i AS id, md5(i::STRING) AS s FROM range(20000) r(i)");
  run("ALTER TABLE t DROP COLUMN s");
  const std::string path = data_file();
  EXPECT_FALSE(check_finds(path));
  flip_bit(path, 8 * read_file(path).size() / 2);
  EXPECT_EQ(row("SELECT sum(id) FROM t"), "199990000");
  EXPECT_TRUE(check_finds(path));
}

TEST_F(FlippedBitsTest, InAnotherWritersPagesAreFoundByTheirOwnChecksums) {
  for (const char* version : {"v1", "v2"}) {
    create(
        formatted("'write.parquet.compression-codec' = 'uncompressed', 'write.parquet.page-version' = '{}', "
                  "'write.parquet.page-row-limit' = '1024', 'write.parquet.row-group-limit' = '3000'",
                  version),
        "SELECT i AS id, {'a': 1, 'b': ['<' || i || '>']} AS nested FROM range(5000) r(i)");
    const std::string path = data_file();
    const Rows right = sorted("FROM t");
    hide_bergys_checksums(path);
    EXPECT_EQ(read("FROM t", path), right);
    flip_bit(path, 8 * (read_file(path).find("<4321>") + 1));
    EXPECT_EQ(read("FROM t", path), std::nullopt);
    EXPECT_EQ(read("SELECT sum(id) FROM t", path), Rows{"12497500"});
    EXPECT_TRUE(check_finds(path));
    run("DROP TABLE t");
  }
}

class UncheckedDataTest : public FlippedDataTest {};

TEST_P(UncheckedDataTest, CrashesNoReader) {
  create(GetParam());
  const std::string path = data_file();
  hide_bergys_checksums(path);
  for_flipped_bits(path, 200, [&] { read("FROM t", path); });
}

INSTANTIATE_TEST_SUITE_P(
    Formats, UncheckedDataTest,
    testing::Values("'write.parquet.page-version' = 'v1'", "'write.parquet.page-version' = 'v2'",
                    "'write.format.default' = 'orc'",
                    "'write.format.default' = 'orc', 'write.orc.compression-codec' = 'none'"));

TEST_F(FlippedBitsTest, ThatMakeOrcListsLongerThanMemoryAreRefused) {
  create("'write.format.default' = 'orc', 'write.orc.compression-codec' = 'none'",
         "SELECT range(if(i % 20 < 10, 3, 0)) AS l FROM range(40000) r(i)");
  const std::string path = data_file();
  hide_bergys_checksums(path);
  // The lengths start with a run of ten times the byte 3. The bit makes it a run of a number of five bytes.
  flip_bit(path, (8 * read_file(path).find("\x07\x03")) + 5);
  EXPECT_ERROR(run("FROM t"), CorruptFileError, "inflates to more than");
  EXPECT_TRUE(check_finds(path));
}

}  // namespace
}  // namespace bergy::test
