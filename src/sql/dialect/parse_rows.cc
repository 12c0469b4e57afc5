// Parses INSERT, DELETE, UPDATE, MERGE and TRUNCATE.
#include "base/formatted.h"
#include "bergy/error.h"
#include "sql/dialect/grammar.h"
#include "sql/dialect/translate.h"

namespace bergy::sql {
namespace {

void expect_no_more(const Cursor& cursor) {
  if (cursor.looking_at("RETURNING")) throw UnsupportedError("RETURNING is not supported on Iceberg tables");
  cursor.expect_end();
}

void read_partition(Cursor& cursor, std::vector<SetClause>& fixed, std::vector<Name>& dynamic) {
  if (!cursor.accept("PARTITION")) return;
  read_list(cursor, [&] {
    Name column = cursor.expect_name();
    if (cursor.accept("=")) {
      fixed.push_back({std::move(column), cursor.expect_expression(",")});
    } else {
      dynamic.push_back(std::move(column));
    }
  });
}

/// The rows, if the query is VALUES and nothing more.
std::vector<std::vector<Tokens>> values_of(Tokens query) {
  Cursor cursor(query);
  if (!cursor.accept("VALUES")) return {};
  std::vector<std::vector<Tokens>> rows;
  do {
    Cursor row(cursor.expect_expression(", UNION INTERSECT EXCEPT ORDER LIMIT AS"));
    const Tokens whole = Cursor(row).take_rest();
    const Tokens inside = row.looking_at("(") ? row.expect_parenthesized() : Tokens();
    // Spark takes `VALUES 1, 2` for a table of one column.
    rows.push_back(row.at_end() && !inside.empty() ? split_at_commas(inside) : std::vector{whole});
  } while (cursor.accept(",") && !cursor.at_end());
  if (!cursor.at_end()) rows.clear();
  return rows;
}

/// Stops before RETURNING and ON CONFLICT, which a query cannot hold.
Tokens read_insert_query(Cursor& cursor) {
  const size_t start = cursor.position();
  cursor.expect_expression("ON RETURNING");
  while (cursor.looking_at("ON")) {
    if (cursor.looking_at("ON CONFLICT")) {
      throw UnsupportedError("ON CONFLICT is not supported on Iceberg tables; use MERGE INTO");
    }
    cursor.next();
    cursor.take_until("ON RETURNING");
  }
  return cursor.since(start);
}

std::vector<SetClause> read_assignments(Cursor& cursor, std::string_view stops) {
  std::vector<SetClause> assignments;
  do {
    Name column = cursor.expect_name();
    cursor.expect("=");
    assignments.push_back({std::move(column), cursor.expect_expression(stops)});
  } while (cursor.accept(","));
  return assignments;
}

void read_merge_insert(Cursor& cursor, MergeClause& clause) {
  clause.action = MergeClause::Action::kInsert;
  clause.all_columns = cursor.accept("*") || cursor.accept("BY NAME *") || cursor.accept("BY NAME") ||
                       cursor.at_end() || cursor.looking_at("WHEN");
  if (clause.all_columns) return;
  std::vector<Name> columns;
  if (cursor.looking_at("(")) read_list(cursor, [&] { columns.push_back(cursor.expect_name()); });
  cursor.expect("VALUES");
  const std::vector<Tokens> values = split_at_commas(cursor.expect_parenthesized());
  if (!columns.empty() && columns.size() != values.size()) {
    throw InvalidInputError(
        formatted("the INSERT clause names {} columns but has {} values", columns.size(), values.size()));
  }
  columns.resize(values.size());
  for (size_t i = 0; i < values.size(); ++i) clause.assignments.push_back({std::move(columns[i]), values[i]});
}

MergeClause read_merge_clause(Cursor& cursor) {
  using When = MergeClause::When;
  MergeClause clause;
  cursor.expect("WHEN");
  if (cursor.accept("NOT MATCHED BY SOURCE")) {
    clause.when = When::kNotMatchedBySource;
  } else if (cursor.accept("NOT MATCHED BY TARGET") || cursor.accept("NOT MATCHED")) {
    clause.when = When::kNotMatched;
  } else {
    cursor.expect("MATCHED");
  }
  if (cursor.accept("AND")) clause.condition = cursor.expect_expression("THEN");
  cursor.expect("THEN");

  if (cursor.accept("DO NOTHING")) return clause;
  if (clause.when == When::kNotMatched) {
    cursor.expect("INSERT");
    read_merge_insert(cursor, clause);
  } else if (cursor.accept("DELETE")) {
    clause.action = MergeClause::Action::kDelete;
  } else {
    if (!cursor.accept("UPDATE")) cursor.fail("UPDATE or DELETE");
    clause.action = MergeClause::Action::kUpdate;
    clause.all_columns =
        clause.when == When::kMatched &&
        (cursor.accept("SET *") || cursor.accept("BY NAME") || cursor.at_end() || cursor.looking_at("WHEN"));
    if (clause.all_columns) return clause;
    cursor.expect("SET");
    clause.assignments = read_assignments(cursor, ", WHEN RETURNING");
  }
  return clause;
}

/// The alias that the source has, or else its name; empty if it has neither.
std::string alias_of(Tokens source) {
  Cursor cursor(source);
  std::string alias;
  if (cursor.accept("VALUES")) {
    while (cursor.looking_at("(") && !cursor.expect_parenthesized().empty() && cursor.accept(",")) continue;
  } else if (cursor.peek().kind == TokenKind::kString) {
    cursor.next();
  } else if (!cursor.looking_at("(")) {
    alias = cursor.expect_name().back();
  }
  if (cursor.looking_at("(")) cursor.expect_parenthesized();
  if (cursor.peek().is_any("FOR VERSION TIMESTAMP SYSTEM_TIME SYSTEM_VERSION") && source.size() > 4) {
    const bool aliased = source.back().is_name() && !source[source.size() - 2].is_any("OF ::");
    return aliased ? source.back().value() : alias;
  }
  const std::string given = read_alias(cursor);
  return given.empty() ? alias : given;
}

}  // namespace

Insert parse_insert(Cursor& cursor, Target target, bool overwrite) {
  Insert insert{.target = std::move(target), .overwrite = overwrite};
  read_partition(cursor, insert.fixed_values, insert.dynamic_columns);
  if (cursor.looking_at("(") && !cursor.peek(1).is_any("SELECT WITH FROM VALUES (")) {
    read_list(cursor, [&] { insert.columns.push_back(cursor.expect_identifier()); });
  }
  insert.by_name = insert.columns.empty() && cursor.accept("BY NAME");
  cursor.accept("BY POSITION");
  if (!overwrite && cursor.accept("REPLACE WHERE")) {
    insert.replace_where = cursor.expect_expression("SELECT WITH VALUES FROM TABLE");
  }
  if (cursor.accept("DEFAULT VALUES")) {
    insert.rows.emplace_back();
  } else {
    insert.query = read_insert_query(cursor);
    if (!insert.by_name) insert.rows = values_of(insert.query);
  }
  expect_no_more(cursor);
  return insert;
}

Delete parse_delete(Cursor& cursor, Target target) {
  Delete statement{.target = std::move(target)};
  statement.target.alias = read_alias(cursor);
  if (cursor.accept("USING")) statement.other_tables = cursor.expect_expression("WHERE RETURNING");
  if (cursor.accept("WHERE")) statement.where = cursor.expect_expression("RETURNING ORDER LIMIT UNION");
  expect_no_more(cursor);
  return statement;
}

Update parse_update(Cursor& cursor, Target target) {
  Update update{.target = std::move(target)};
  update.target.alias = read_alias(cursor);
  cursor.expect("SET");
  update.assignments = read_assignments(cursor, ", FROM WHERE RETURNING");
  if (cursor.accept("FROM")) update.other_tables = cursor.expect_expression("WHERE RETURNING");
  if (cursor.accept("WHERE")) update.where = cursor.expect_expression("RETURNING ORDER LIMIT UNION");
  expect_no_more(cursor);
  return update;
}

Merge parse_merge(Cursor& cursor, Target target) {
  Merge merge{.target = std::move(target)};
  merge.target.alias = read_alias(cursor);
  cursor.expect("USING");
  merge.source = cursor.expect_expression("ON USING");
  merge.source_alias = alias_of(merge.source);
  if (cursor.accept("USING")) {
    read_list(cursor, [&] { merge.using_columns.push_back(cursor.expect_identifier()); });
  } else {
    cursor.expect("ON");
    merge.on = cursor.expect_expression("WHEN");
  }
  do {
    MergeClause clause = read_merge_clause(cursor);
    for (const MergeClause& earlier : merge.clauses) {
      if (earlier.when == clause.when && earlier.condition.empty()) {
        throw InvalidInputError("only the last WHEN clause of its kind may be without a condition");
      }
    }
    merge.clauses.push_back(std::move(clause));
  } while (cursor.looking_at("WHEN"));
  expect_no_more(cursor);
  return merge;
}

Truncate parse_truncate(Cursor& cursor, Name table) {
  Truncate truncate{.table = std::move(table)};
  std::vector<Name> without_value;
  read_partition(cursor, truncate.partition, without_value);
  if (!without_value.empty()) {
    throw InvalidInputError(formatted("PARTITION needs a value for {}", display_name(without_value.front())));
  }
  cursor.expect_end();
  return truncate;
}

}  // namespace bergy::sql
