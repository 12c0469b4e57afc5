#include <arrow/io/memory.h>
#include <parquet/api/writer.h>

#include "bergy/arrow/status.h"
#include "data/stored_checksums.h"
#include "ingest/input_fixture.h"

namespace bergy::ingest {
namespace {

using parquet::Repetition;
using parquet::schema::GroupNode;
using parquet::schema::PrimitiveNode;

using ParquetInput = InputTest;

/// Each column has the same values, which are days since 1970 and nanoseconds of the day.
std::string with_int96(const parquet::schema::NodeVector& fields,
                       const std::vector<std::pair<int64_t, uint32_t>>& moments) {
  const auto bytes = data::unwrap(arrow::io::BufferOutputStream::Create());
  const auto file = parquet::ParquetFileWriter::Open(
      bytes, std::static_pointer_cast<GroupNode>(GroupNode::Make("schema", Repetition::REQUIRED, fields)));
  parquet::RowGroupWriter& group = *file->AppendRowGroup();
  for (int i = 0; i < group.num_columns(); ++i) {
    auto& column = dynamic_cast<parquet::Int96Writer&>(*group.NextColumn());
    for (const auto& [days, nanos] : moments) {
      const parquet::Int96 value{{nanos, 0, static_cast<uint32_t>(days + parquet::kJulianToUnixEpochDays)}};
      column.WriteBatch(1, nullptr, nullptr, &value);
    }
  }
  file->Close();
  return data::unwrap(bytes->Finish())->ToString();
}

parquet::schema::NodePtr int96_column(const std::string& name) {
  return PrimitiveNode::Make(name, Repetition::REQUIRED, parquet::Type::INT96);
}

TEST_F(ParquetInput, VerifiesTheChecksumsOfATablesFile) {
  std::string file =
      data::ChecksumBuilder().finish(with_int96({int96_column("t")}, {{0, 1000}}), FileFormat::kParquet);
  EXPECT_EQ(read_into("t timestamp", file), "1970-01-01T00:00:00.000001;");
  file.at(file.find("\xE8\x03")) ^= 1;
  EXPECT_ERROR(read_into("t timestamp", file), CorruptFileError, "do not match their checksum");
}

TEST_F(ParquetInput, AFileIsVerifiedOnceHoweverManyReadIt) {
  test::write_file(folder / name, data::ChecksumBuilder().finish(with_int96({int96_column("t")}, {{0, 1000}}),
                                                                 FileFormat::kParquet));
  const std::shared_ptr<InputFile> stored = local_file_io()->open(folder / name, std::nullopt);
  const std::shared_ptr<InputFile> verified = data::verified_if_possible(stored, FileFormat::kParquet);
  EXPECT_NE(verified, stored);
  EXPECT_EQ(data::verified_if_possible(verified, FileFormat::kParquet), verified);
  EXPECT_THAT(data::open_plain_file(verified, FileFormat::kParquet)->column_names(), ElementsAre("t"));
}

TEST_F(ParquetInput, Int96LosesNeitherNanosecondsNorFarYears) {
  const std::string fine = with_int96({int96_column("t")}, {{0, 1001}});
  EXPECT_EQ(read_into("t timestamp_ns", fine), "1970-01-01T00:00:00.000001001;");
  EXPECT_ERROR(read_into("t timestamp", fine), InvalidInputError, "row 1");

  const std::string far = with_int96({int96_column("t")}, {{-719'162, 1000}});
  EXPECT_EQ(read_into("t timestamp", far), "0001-01-01T00:00:00.000001;");
  EXPECT_ERROR(read_into("t timestamp_ns", far), InvalidInputError, "row 1");
  EXPECT_ERROR(read_into("t timestamp_ns", with_int96({int96_column("t")}, {{0, 1}, {-719'162, 0}})),
               UnsupportedError, "both nanoseconds and years");
}

TEST_F(ParquetInput, AGroupWithoutFieldsGivesItsNameToNoOtherColumn) {
  const std::string file =
      with_int96({GroupNode::Make("empty", Repetition::OPTIONAL, {}), int96_column("t")}, {{0, 0}});
  options.ignore = {"empty"};
  EXPECT_ERROR(read_into("t timestamp", file), CorruptFileError, "a group without fields");
}

}  // namespace
}  // namespace bergy::ingest
