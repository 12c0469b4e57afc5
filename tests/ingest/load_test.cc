// The loader, through its public header.
#include "bergy/load.h"

#include <arrow/table.h>

#include <fstream>

#include "bergy/arrow/status.h"
#include "bergy/arrow/streams.h"
#include "support/errors.h"
#include "support/temp_dir.h"

namespace bergy {
namespace {

using testing::HasSubstr;

class PublicLoad : public testing::Test {
 protected:
  PublicLoad() { std::filesystem::current_path(folder_.path()); }
  ~PublicLoad() override { std::filesystem::current_path(previous_); }

  LoadResult load_text(std::string_view text, const LoadOptions& options = {}) {
    test::write_file(folder_ / "a.csv", text);
    return load(catalog_, "t", {"a.csv"}, options);
  }

  int64_t count(const std::string& filter) const {
    const Scan scan = catalog_.load_table("t").scan({.filter = filter});
    return data::unwrap(data::to_reader(scan.to_arrow())->ToTable())->num_rows();
  }

  std::filesystem::path previous_ = std::filesystem::current_path();
  test::TempDir folder_;
  Catalog catalog_ = open_catalog({.warehouse = folder_ / "tables"});
};

TEST_F(PublicLoad, TheManualsExampleRuns) {
#include <loading.inc>
  EXPECT_TRUE(loaded.created);
  EXPECT_EQ(loaded.written.rows_inserted, 1);
  EXPECT_EQ(loaded.rows_rejected, 1);
  EXPECT_EQ(load(catalog, "web.visits", {"visits-*.csv"}, options).files_skipped, 1);
}

TEST_F(PublicLoad, RowsAreAppendedReplacedOrUpserted) {
  EXPECT_EQ(load_text("id,v\n1,a\n", {.dry_run = true}).rows_read, 1);
  EXPECT_FALSE(catalog_.table_exists("t"));
  load_text("id,v\n1,a\n2,b\n");
  EXPECT_EQ(load_text("id,v\n2,c\n", {.replace_where = Expression("id = 2")}).written.rows_deleted, 1);

  LoadOptions upsert{.upsert = UpsertOptions{.keys = {"id"}}};
  EXPECT_ERROR(load_text("id\n2\n3\n", upsert), InvalidInputError, "`options.missing_columns = keep`");
  set_load_option(upsert, "missing_columns", "keep");
  EXPECT_EQ(load_text("id\n2\n3\n", upsert).written.rows_inserted, 1);
  EXPECT_EQ(count("id = 2 AND v = 'c'"), 1);

  EXPECT_EQ(load_text("id,v\n9,z\n", {.overwrite = true}).written.rows_deleted, 3);
  EXPECT_EQ(count("id > 0"), 1);
}

TEST_F(PublicLoad, AValueThatNoWordGivesIsRefused) {
  const std::vector<std::pair<LoadOptions, std::string>> cases = {
      {{.header_line = 0}, "`options.header_line` takes a whole number from 1"},
      {{.skip_footer = -1}, "`options.skip_footer` takes"},
      {{.years_from = 50}, "`options.years_from` takes"},
      {{.delimiter = '\n'}, "`options.delimiter` takes"},
      {{.quote = ','}, "`options.quote` takes"},
      {{.decimal_mark = ';'}, "`options.decimal_mark` takes"},
      {{.encoding = "klingon"}, "`options.encoding` takes"},
      {{.memory_limit = -1}, "`options.memory_limit`"},
      {{.overwrite = true, .replace_where = Expression("id = 1")}, "takes no `options.replace_where`"},
      {{.overwrite = true, .new_files = true}, "nor `options.new_files`"}};
  for (const auto& [options, message] : cases)
    EXPECT_ERROR(load_text("id\n1\n", options), InvalidInputError, message);
  EXPECT_ERROR(load(catalog_, "t", {}), InvalidInputError, "at least one file");
  EXPECT_FALSE(catalog_.table_exists("t"));
}

TEST_F(PublicLoad, WordsSetOptions) {
  LoadOptions options;
  set_load_option(options, "delimiter", "tab");
  set_load_option(options, "time_unit", "MS");
  set_load_option(options, "header_line", "010");
  EXPECT_EQ(options.delimiter, '\t');
  EXPECT_EQ(options.time_unit, TimeUnit::kMilliseconds);
  EXPECT_EQ(options.header_line, 10);
  EXPECT_ERROR(set_load_option(options, "totals", "drop"), InvalidInputError, "'skip' or 'load', not 'drop'");
  EXPECT_ERROR(set_load_option(options, "colour", "red"), InvalidInputError, "no option 'colour'");
  EXPECT_ERROR(set_load_option(options, "remember", "2h"), InvalidInputError, "needs `options.upsert`");

  options.upsert = UpsertOptions();
  set_load_option(options, "remember", "2h");
  EXPECT_EQ(options.upsert->remember_ms, 7'200'000);
  EXPECT_ERROR(set_load_option(options, "remember", ""), InvalidInputError, "takes a time");
}

TEST_F(PublicLoad, NotesAndRejectsAreReworded) {
  const LoadResult result =
      load_text("name,n\n a ,1\nb,x\n",
                {.types = {{.name = "n", .type = types::int32()}},
                 .rejects = "bad.csv",
                 .reword = [](std::string_view message) { return "sorry: " + std::string(message); }});
  EXPECT_THAT(result.notes, testing::Contains(testing::StartsWith("sorry: a.csv: name: spaces")));
  EXPECT_THAT(result.first_rejection, testing::StartsWith("sorry: a.csv, line 3"));
  EXPECT_THAT(test::read_file("bad.csv"), HasSubstr("sorry: 'x'"));
}

TEST_F(PublicLoad, TheCallersPositionIsCommittedWithTheRows) {
  LoadOptions options;
  options.write.progress =
      std::make_shared<ProgressChange>(ProgressChange{.values = {{.name = "mine", .value = "7"}}});
  load_text("id\n1\n", options);
  EXPECT_EQ(catalog_.load_table("t").transaction().progress_value("mine"), "7");
  EXPECT_THROW(load_text("id\n2\n", options), ConflictError);
  EXPECT_EQ(count("id > 0"), 1);
}

TEST_F(PublicLoad, ProgressIsToldAndCanCancel) {
  std::atomic<int64_t> rows = 0;
  LoadOptions options{.on_progress = [&](const LoadProgress& progress) { rows = progress.rows; }};
  options.write.cancelled = [&] { return rows > 0; };
  EXPECT_THROW(load_text("id\n1\n2\n", options), CancelledError);
  EXPECT_EQ(rows, 2);
  EXPECT_FALSE(catalog_.table_exists("t"));
}

}  // namespace
}  // namespace bergy
