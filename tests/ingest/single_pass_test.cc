// A load that writes while it finds the types ends as one that reads its files twice.
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>
#include <sys/stat.h>

#include <thread>

#include "base/shortcuts.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/streams.h"
#include "bergy/load.h"
#include "ingest/input_fixture.h"

namespace bergy::ingest {
namespace {

/// Enough for a guess, also when it is compressed. `late` comes long after the rows that are sampled.
std::string long_text(bool is_json, std::string_view late, int rows = 1500) {
  std::string text = is_json ? "" : "id,price,day,empty,filler\n";
  uint64_t noise = 1;
  for (int row = 0; row < rows; ++row) {
    std::string filler = "x";
    while (filler.size() < 700)
      filler += static_cast<char>('a' + (((noise = (noise * 6364136223846793005U) + 1) >> 40) % 26));
    text += is_json ? formatted(
                          R"({{"id":{},"price":1.5,"at":{{"day":"2026-03-04"}},"empty":null,"filler":"{}"}})",
                          row, filler)
                    : formatted("{},1.250,2026-03-04,,{}", row, filler);
    text += row == rows - 10 && !late.empty() ? formatted("\n{}\n", late) : "\n";
  }
  return text;
}

class SinglePass : public testing::Test {
 protected:
  ~SinglePass() override {
    disable_shortcuts("");
    set_warning_handler(nullptr);
  }

  enum Guess : uint8_t { kHolds, kFails, kIsNotMade };

  void expect_same(Guess guess, const std::vector<std::string>& texts, const LoadOptions& options = {}) {
    const std::string expected = outcome("single_pass_load", texts, options);
    EXPECT_EQ(outcome("", texts, options), expected);
    EXPECT_EQ(passes_ == 1 && !expected.starts_with("error"), guess == kHolds) << expected;
    EXPECT_FALSE(guess == kIsNotMade && began_by_loading_);
  }

  /// The rows of a table that is there before the load.
  std::string first_text;
  bool is_piped = false;

 private:
  std::string outcome(std::string_view off, const std::vector<std::string>& texts, LoadOptions options) {
    disable_shortcuts(off);
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path()))
      std::filesystem::remove_all(entry);
    Catalog catalog = open_catalog({.warehouse = folder_ / "tables"});
    if (!first_text.empty()) {
      test::write_file(folder_ / "first", first_text);
      load(catalog, "db.t", {folder_ / "first"});
    }
    std::vector<std::string> paths;
    std::jthread feeder;
    for (const std::string& text : texts) {
      const std::string& path = paths.emplace_back(folder_ / formatted("in{}", paths.size()));
      if (is_piped) {
        mkfifo(path.c_str(), S_IRWXU);
        feeder = std::jthread(test::write_file, path, text);
      } else {
        test::write_file(path, text);
      }
    }
    std::string warnings;
    set_warning_handler([&](const std::string& message) { warnings += message + "\n"; });
    passes_ = 0;
    int64_t bytes_done = INT64_MAX;
    options.on_progress = [&](const LoadProgress& progress) {
      if (passes_ == 0) began_by_loading_ = !progress.is_finding_types;
      if (std::exchange(bytes_done, progress.bytes_done) > progress.bytes_done) ++passes_;
    };
    if (!options.rejects.empty()) options.rejects = folder_ / options.rejects;

    std::string text;
    try {
      const LoadResult result = load(catalog, "db.t", paths, options);
      text = formatted("{} read, {} inserted, {} deleted, {} rejected, {} new columns\n{}\n",
                       result.rows_read, result.written.rows_inserted, result.written.rows_deleted,
                       result.rows_rejected, result.new_columns.size(), join(result.notes, "\n"));
      text += contents_of(catalog.load_table("db.t"));
      if (!options.rejects.empty()) text += test::read_file(options.rejects);
    } catch (const InvalidInputError& error) {
      text = std::string("error: ") + error.what();
    }
    set_warning_handler(nullptr);
    return text + warnings + stored_files();
  }

  static std::string contents_of(const Table& table) {
    const Schema schema = table.schema();
    size_t sum = 0;
    const auto reader = data::to_reader(table.scan({}).to_arrow());
    while (const data::BatchPtr batch = data::next_batch(*reader)) {
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        std::string text;
        for (int i = 0; i < batch->num_columns(); ++i) {
          const Type& type = schema.fields[static_cast<size_t>(i)].type;
          text += show(data::value_at(*batch->column(i), row, type), type) + "|";
        }
        sum += std::hash<std::string>()(text);
      }
    }
    return formatted("{}: {}\n", types::struct_of(schema.fields).to_string(), sum);
  }

  /// Every folder, and each file's extension.
  std::string stored_files() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder_.path()))
      names.push_back(entry.is_directory() ? entry.path().string() : entry.path().extension().string());
    std::ranges::sort(names);
    return join(names, " ");
  }

  test::TempDir folder_;
  int passes_ = 0;
  bool began_by_loading_ = false;
};

TEST_F(SinglePass, RowsThatFitTheGuessAreReadOnce) {
  for (const char* late : {"", "NULL,N/A,4 Mar 2026,NA, x", ",,,,", "1,123456.5,2026-03-04,text,x"})
    expect_same(kHolds, {long_text(false, late)});
  expect_same(kHolds, {long_text(true, R"({"filler":"NA ","price":1e3,"ID":7})")});
  expect_same(kHolds, {long_text(false, ""), "ID;Filler\n7;x\n"}, {.file_column = "source"});
  expect_same(kHolds, {long_text(false, "Total,12,,,")}, {.totals = Totals::kSkip});
}

TEST_F(SinglePass, ALateValueChangesATypeOrASpelling) {
  for (const char* late : {"007,1.5,2026-03-04,,x", "1,1.2345,2026-03-04,,x", "1,1.5,2026-03-04 10:00:00,,x",
                           "1,1.5,2026-03-04,12,x", "1,\"1.219,90\",2026-03-04,,x", "1,$5,25/12/2026,,x",
                           "1,1.5,tbd,,x", "1,1234567890123456.5,2026-03-04,,x"})
    expect_same(kFails, {long_text(false, late)});
  for (const char* late : {R"({"id":"7"})", R"({"id":7.0})", R"({"empty":1})", R"({"other":true})",
                           R"({"at":{"hour":1}})", R"({"at":[]})", R"({"price":0.12345678901234567890123})"})
    expect_same(kFails, {long_text(true, late)});
  expect_same(kFails, {long_text(false, ""), long_text(false, ""), "id,more\n1,2\n"});
}

TEST_F(SinglePass, RefusalsAndRejectsAreTheSame) {
  for (const char* late : {"1,2", "1,1.5,01/02/2026,,x", "Total,12,,,", "1,\"open", "1,1.5,2026-03-04,,\xff"})
    expect_same(kFails, {long_text(false, late)});
  const std::vector<Field> types{{.name = "id", .type = types::int32()}};
  expect_same(kFails, {long_text(false, "x,1.5,2026-03-04,,x")}, {.types = types});
  expect_same(kFails, {long_text(false, "x,1.5,2026-03-04,,x\n1,2")}, {.types = types, .rejects = "bad.csv"});
  expect_same(kFails, {long_text(true, R"({"id":)")}, {.rejects = "bad.csv"});
}

TEST_F(SinglePass, ADefinitionThatWarnsOrSuitsOnlyTheTrueTypesWaitsForThem) {
  expect_same(kIsNotMade, {long_text(false, "")},
              {.properties = {{"write.parquet.compresion-codec", "zstd"}}});
  expect_same(kIsNotMade, {long_text(false, "1,1.5,2026-03-04,2026-03-05,x")},
              {.partition_by = {{.column = "empty", .transform = {.kind = TransformKind::kMonth}}}});
}

TEST_F(SinglePass, FilesOfAnAbandonedGuessAreRemoved) {
  // With so little memory the rows of the first blocks are in files before the last is read.
  const LoadOptions options{.partition_by = {{.column = "day"}}, .memory_limit = 16 << 20};
  const std::string text = long_text(false, "007,1.5,2026-03-04,,x", 15'000);
  expect_same(kFails, {text}, options);
}

TEST_F(SinglePass, PipesAndCompressedFilesAreGuessedToo) {
  is_piped = true;
  const auto codec = data::unwrap(arrow::util::Codec::Create(arrow::Compression::GZIP));
  for (const Guess guess : {kHolds, kFails}) {
    const std::string text = long_text(false, guess == kHolds ? "" : "007,1.5,2026-03-04,,x");
    std::string packed(text.size(), '\0');
    packed.resize(
        data::unwrap(codec->Compress(std::ssize(text), reinterpret_cast<const uint8_t*>(text.data()),
                                     std::ssize(packed), reinterpret_cast<uint8_t*>(packed.data()))));
    expect_same(guess, {packed});
  }
}

TEST_F(SinglePass, ASchemaIsMergedOnAGuess) {
  first_text = "id,gone,day\n1,a,2026-01-01\n";
  expect_same(kHolds, {long_text(false, "")}, {.merge_schema = true});
  expect_same(kHolds, {long_text(false, "007,1.5,2026-03-04,,x")}, {.merge_schema = true, .overwrite = true});
  expect_same(kFails, {long_text(false, "1,1.2345,2026-03-04,,x")}, {.merge_schema = true});
  expect_same(kFails, {long_text(false, "x,1.5,2026-03-04,,x")}, {.merge_schema = true});
}

}  // namespace
}  // namespace bergy::ingest
