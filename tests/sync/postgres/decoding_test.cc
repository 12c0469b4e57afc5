#include <arrow/api.h>
#include <gmock/gmock.h>

#include "messages.h"
#include "sync/postgres/protocol/pgoutput.h"
#include "sync/postgres/rows/binary_values.h"
#include "sync/postgres/rows/row_builder.h"

namespace bergy::syncing::postgres {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

constexpr uint16_t kMinus = 0x4000;
constexpr uint16_t kNotANumber = 0xC000;

Datum binary(const std::string& bytes) { return {Datum::Kind::kBinary, bytes}; }

TEST(PostgresValues, NumericsKeepEveryDigit) {
  EXPECT_EQ(numeric_text(numeric(0, 0, 0, {})), "0");
  EXPECT_EQ(numeric_text(numeric(1, kMinus, 3, {12, 34, 5000})), "-120034.500");
  EXPECT_EQ(numeric_text(numeric(2, 0, 0, {1})), "100000000");
  EXPECT_EQ(numeric_text(numeric(-3, 0, 13, {7})), "0.0000000000070");
  EXPECT_EQ(numeric_text(numeric(0, kNotANumber, 0, {})), "NaN");
}

TEST(PostgresValues, ADecimalIsExactOrRefused) {
  EXPECT_EQ(decimal_of(numeric(1, kMinus, 2, {12, 34, 5000}), 8, 2), -12'003'450);
  EXPECT_EQ(decimal_of(numeric(-1, 0, 2, {100}), 2, 2), 1);
  EXPECT_THROW(decimal_of(numeric(1, 0, 2, {12, 34, 5000}), 7, 2), MisfitError);
  EXPECT_THROW(decimal_of(numeric(-1, 0, 3, {10}), 9, 2), MisfitError);
  EXPECT_THROW(decimal_of(numeric(3000, 0, 0, {1}), 38, 0), MisfitError);
  EXPECT_THROW(decimal_of(numeric(0, kNotANumber, 0, {}), 9, 2), MisfitError);
}

TEST(PostgresValues, IntervalsKeepTheirPartsApart) {
  EXPECT_EQ(interval_text(wire(int64_t{0}, 0, 0)), "PT0S");
  EXPECT_EQ(interval_text(wire(int64_t{-500'000}, 40, -13)), "P-1Y-1M40DT-0.5S");
  EXPECT_EQ(interval_text(wire(int64_t{90'010'000'000}, 0, 0)), "PT25H10S");
  EXPECT_EQ(interval_text(wire(INT64_MIN, INT32_MIN, INT32_MIN)), "-infinity");
}

TEST(PostgresValues, NoFiniteTimeBecomesAnInfinity) {
  EXPECT_EQ(date_of(wire(-kEpochDays)), 0);
  EXPECT_EQ(timestamp_of(wire(INT64_MIN)), -INT64_MAX);
  EXPECT_EQ(timestamp_of(wire(INT64_MAX - kEpochMicros - 1)), INT64_MAX - 1);
  EXPECT_THROW(timestamp_of(wire(INT64_MAX - kEpochMicros)), MisfitError);
}

TEST(PostgresMessages, AnUpdateHasBothRowsAndNoPartOfItParses) {
  const std::string message = "U" + wire(7) + "K" + wire(int16_t{2}) + "b" + sized("old") + "nN" +
                              wire(int16_t{2}) + "t" + sized("new") + "u";
  RowChange change;
  parse_row_change(message, change);
  EXPECT_EQ(change.table, 7U);
  EXPECT_THAT(change.old_row, ElementsAre(Datum{Datum::Kind::kBinary, "old"}, Datum()));
  EXPECT_THAT(change.new_row, ElementsAre(Datum{Datum::Kind::kText, "new"}, Datum{Datum::Kind::kUnchanged}));
  for (size_t size = 0; size < message.size(); ++size)
    EXPECT_THROW(parse_row_change(std::string_view(message).substr(0, size), change), MalformedError) << size;
}

TEST(PostgresMessages, PositionsReadAsTheyAreWritten) {
  EXPECT_EQ(parse_lsn("1A/16B3748"), 0x1A016B3748U);
  EXPECT_EQ(lsn_text(0x1A016B3748), "1A/16B3748");
}

TEST(PostgresRows, ARowThatDoesNotFitLeavesNoTraceAlsoOnDisk) {
  Column times{.number = 3, .name = "times", .type = {.codec = Codec::kTime, .is_array = true}};
  const auto array_of = [](int64_t first, int64_t second) {
    return wire(1, 0, 1083, 2, 1) + sized(wire(first)) + sized(wire(second));
  };
  RowBuilder builder({int_column(1, "id"), times, text_column(4, "body")});
  const Datum unchanged{Datum::Kind::kUnchanged};
  EXPECT_THAT(builder.append(std::vector{binary(wire(1)), binary(array_of(5, 86'400'000'000)), Datum()}),
              Optional(HasSubstr("in the column 'times', 24:00:00")));
  EXPECT_EQ(builder.append(std::vector{binary(wire(2)), binary(array_of(6, 7)), unchanged}), std::nullopt);

  RowChunk chunk = builder.finish(nullptr);
  const data::BatchPtr rows = chunk.rows();
  ASSERT_TRUE(rows->ValidateFull().ok());
  ASSERT_EQ(rows->num_rows(), 1);
  EXPECT_EQ(static_cast<const arrow::Int32Array&>(*rows->column(0)).Value(0), 2);
  EXPECT_EQ(static_cast<const arrow::ListArray&>(*rows->column(1)).value_length(0), 2);
  EXPECT_THAT(rows->column(4)->ToString(), HasSubstr("4"));
  chunk.spill();
  EXPECT_TRUE(chunk.rows()->Equals(*rows));
  EXPECT_TRUE(builder.is_empty());
}

TEST(PostgresTokens, OnlyOurOwnMessagesAreTokens) {
  const auto message = [](const std::string& prefix, const std::string& content) {
    std::string bytes = "M\1";
    append_number(bytes, Lsn{7});
    bytes += prefix + '\0';
    append_number(bytes, static_cast<uint32_t>(content.size()));
    return bytes + content;
  };
  EXPECT_EQ(parse_token(message("bergy", "42")), 42);
  EXPECT_EQ(parse_token(message("bergy", "")), std::nullopt);
  EXPECT_EQ(parse_token(message("outbox", "42")), std::nullopt);
  EXPECT_THROW(parse_token(message("bergy", "42").substr(0, 21)), MalformedError);
}

}  // namespace
}  // namespace bergy::syncing::postgres
