// The parser's parts. Each `parse_` function starts just after the name of its table.
#pragma once

#include "sql/dialect/statements.h"

namespace bergy::sql {

Insert parse_insert(Cursor& cursor, Target target, bool overwrite);
Delete parse_delete(Cursor& cursor, Target target);
Update parse_update(Cursor& cursor, Target target);
Merge parse_merge(Cursor& cursor, Target target);
Truncate parse_truncate(Cursor& cursor, Name table);

void parse_create_table(Cursor& cursor, CreateTable& create);
void parse_alter_table(Cursor& cursor, AlterTable& alter);
/// Nothing, with the cursor where it was, if this is another kind of ALTER TABLE.
std::optional<RewriteColumn> parse_rewrite_column(Cursor& cursor, const Name& table, bool if_exists);

/// `('key' = 'value', ...)`
void read_properties(Cursor& cursor, Properties& properties);
/// `SET TBLPROPERTIES (...)`, `UNSET TBLPROPERTIES (...)` and their other spellings, if one is next.
std::optional<ChangeProperties> read_property_change(Cursor& cursor);
/// A string, or a name such as `write.wap.enabled`.
std::string read_key(Cursor& cursor);

}  // namespace bergy::sql
