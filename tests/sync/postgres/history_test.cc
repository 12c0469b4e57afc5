#include <gmock/gmock.h>

#include "messages.h"
#include "sync/postgres/tables/table_history.h"

namespace bergy::syncing::postgres {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

Relation relation_of(const std::vector<Oid>& types) {
  Relation relation;
  for (const Oid type : types)
    relation.attributes.push_back({.type = type, .is_identity = relation.attributes.empty()});
  return relation;
}

/// A table that had `id`, `a` and `b`, and now has these.
TablePosition altered_to(std::vector<Column> columns, int last_number) {
  TablePosition position{.table =
                             table_of({int_column(1, "id"), int_column(2, "a"), text_column(3, "b")}, 3)};
  adopt_columns(position, table_of(std::move(columns), last_number), 900);
  return position;
}

TEST(PostgresHistory, RowsFromBeforeAndAfterAChangeFindTheirColumns) {
  const TablePosition position =
      altered_to({int_column(1, "id"), text_column(3, "a"), text_column(4, "c")}, 4);
  EXPECT_THAT(column_numbers(relation_of({kIntOid, kIntOid, kTextOid}), position),
              Optional(ElementsAre(1, 0, 3)));
  EXPECT_THAT(column_numbers(relation_of({kIntOid, kVarcharOid}), position), Optional(ElementsAre(1, 3)));
  EXPECT_THAT(column_numbers(relation_of({kIntOid, kTextOid, kTextOid}), position),
              Optional(ElementsAre(1, 3, 4)));
  EXPECT_EQ(column_numbers(relation_of({kIntOid, kIntOid}), position), std::nullopt);
}

TEST(PostgresHistory, AColumnThatWasDroppedAndAddedAgainIsNotGuessed) {
  const TablePosition position =
      altered_to({int_column(1, "id"), int_column(2, "a"), text_column(4, "b")}, 4);
  EXPECT_EQ(column_numbers(relation_of({kIntOid, kIntOid, kTextOid}), position), std::nullopt);
}

TEST(PostgresHistory, RowsWithAnotherKeyAreNotTaken) {
  const TablePosition position{.table = table_of({int_column(1, "id"), int_column(2, "a")}, 2)};
  Relation relation = relation_of({kIntOid, kIntOid});
  EXPECT_THAT(column_numbers(relation, position), Optional(ElementsAre(1, 2)));
  relation.attributes[1].is_identity = true;
  EXPECT_EQ(column_numbers(relation, position), std::nullopt);
}

TEST(PostgresHistory, OnlyANewFileWithAnAlteredColumnIsARewrite) {
  const SourceTable before = table_of({int_column(1, "id")}, 1);
  SourceTable truncated = before;
  truncated.file = 200;
  SourceTable renamed = before;
  renamed.columns[0].version = 5;
  EXPECT_EQ(unlogged_change(before, truncated), std::nullopt);
  EXPECT_EQ(unlogged_change(before, renamed), std::nullopt);
  EXPECT_FALSE(has_same_pages(before, truncated));
  renamed.file = 200;
  EXPECT_THAT(unlogged_change(before, renamed), Optional(HasSubstr("'id' may have been rewritten")));
}

TEST(PostgresHistory, APositionSurvivesItsBytes) {
  TablePosition position = altered_to({int_column(1, "id"), text_column(3, "é\"")}, 3);
  position.table.columns[1].type_marks = {"7:sad"};
  position.table.partitions = {{UINT32_MAX, "1/2"}};
  position.lsn = UINT64_MAX;
  position.witnesses = {{7, INT64_MIN}, {UINT64_MAX, INT64_MAX}};
  position.copy = CopyProgress{CopyProgress::kPastLastPage, 77};
  position.note_rejected(UINT32_MAX);
  const TablePosition read = decode_position(encode_position(position)).value();
  EXPECT_EQ(encode_position(read), encode_position(position));
  EXPECT_EQ(read.lsn, UINT64_MAX);
  EXPECT_EQ(read.recent.value().dropped.at(2), kIntOid);
  EXPECT_TRUE(read.may_have_rejected(UINT32_MAX));
  EXPECT_EQ(read.witnesses, position.witnesses);
  EXPECT_TRUE(has_same_pages(read.table, position.table));
  EXPECT_FALSE(decode_position("another source's").has_value());
}

}  // namespace
}  // namespace bergy::syncing::postgres
