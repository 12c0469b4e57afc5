// Runs cases.txt through SQL, the C++ library and the program.

#include <arrow/api.h>

#include <functional>
#include <map>

#include "agreement/cases.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/streams.h"
#include "bergy/arrow/values.h"
#include "bergy/bergy.h"
#include "bergy/spec/value_text.h"
#include "cli/program.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

using Texts = std::vector<std::string>;

/// Each way to do one thing, by its name.
template <typename Signature>
using Ways = std::map<std::string, std::function<Signature>>;

/// Rows that are all text, as a program that has read a file might have them.
BatchStream text_stream(const Texts& names, const std::vector<Texts>& rows) {
  Schema schema;
  for (const std::string& name : names) schema.fields.push_back({.name = name, .type = types::string()});
  std::vector<std::vector<Value>> values;
  for (const Texts& row : rows) values.emplace_back(row.begin(), row.end());
  return data::to_batch_stream(
      data::unwrap(arrow::RecordBatchReader::Make({data::batch_of(schema, values)})));
}

/// Each row between `before` and `after`, with its cells in `quote`s, and `separator` between the rows.
std::string spell(const std::vector<Texts>& rows, char quote, std::string_view before, std::string_view after,
                  std::string_view separator) {
  Texts lines;
  for (Texts row : rows) {
    for (std::string& cell : row) cell = formatted("{0}{1}{0}", quote, cell);
    lines.push_back(formatted("{}{}{}", before, join(row, ","), after));
  }
  return join(lines, separator);
}

std::string as_values(const std::vector<Texts>& rows) {
  return "VALUES " + spell(rows, '\'', "(", ")", ", ");
}
std::string as_csv(const std::vector<Texts>& rows) { return spell(rows, '"', "", "\n", ""); }

/// From `1,10,open 2,20,done`.
std::vector<Texts> new_rows(const std::string& field) {
  std::vector<Texts> rows;
  for (const std::string& row : split(field, ' ')) rows.push_back(split(row, ','));
  return rows;
}

Amounts amounts_in(const Texts& lines, char separator) {
  Amounts rows;
  for (const std::string& line : lines) {
    const Texts cells = split(line, separator);
    if (!cells.empty() && cells[0] != "id") rows.emplace_back(std::stoll(cells[0]), std::stoll(cells[1]));
  }
  return rows;
}

Amounts amounts_in(const Table& table, ScanOptions options = {}) {
  options.columns = {"id", "amount"};
  const auto reader = data::to_reader(table.scan(options).to_arrow());
  Amounts rows;
  while (const data::BatchPtr batch = data::next_batch(*reader)) {
    const auto* ids = batch->column_data(0)->GetValues<int64_t>(1);
    const auto* amounts = batch->column_data(1)->GetValues<int64_t>(1);
    for (int64_t row = 0, count = batch->num_rows(); row < count; ++row)
      rows.emplace_back(ids[row], amounts[row]);
  }
  return rows;
}

class Agreement : public SqlTest {
 protected:
  Table table(const std::string& name) { return catalog_.load_table(name); }

  /// Gives the lines that it prints. A refusal is thrown, as in the other interfaces.
  Texts program(Arguments arguments, std::string_view input = "") const {
    arguments.insert(arguments.end(), {"--warehouse", warehouse.path()});
    const Outcome outcome = Process(warehouse.path(), std::move(arguments), input).wait();
    if (outcome.status == 1) throw InvalidInputError(outcome.err);
    if (outcome.status != 0)
      throw std::runtime_error(formatted("status {}: {}", outcome.status, outcome.err));
    return split(outcome.out, '\n');
  }

  void set_up_tables() {
    for (const Case& setup : cases_of("setup")) run(setup[0]);
  }

  /// Adds the two interfaces that take SQL.
  Ways<Amounts()> with_query(const std::string& source, const std::string& filter, Ways<Amounts()> ways) {
    const std::string query = formatted("SELECT id, amount FROM {} WHERE {}", source, filter);
    ways["SQL on " + source] = [=, this] { return amounts_in(rows(query), '|'); };
    ways["bergy sql on " + source] = [=, this] {
      return amounts_in(program({"sql", "--format", "csv", "-c", query}), ',');
    };
    return ways;
  }

  static void expect_rows(const Case& line, const Ways<Amounts()>& ways) {
    for (const auto& [name, read] : ways) {
      SCOPED_TRACE(formatted("{}: {}", name, join(line, " | ")));
      if (line.back() == kRefused) {
        EXPECT_THROW(read(), InvalidInputError);
      } else {
        EXPECT_NO_THROW(EXPECT_EQ(summary_of(read()), line.back()));
      }
    }
  }

  /// Runs the change in each way, and as `statement`. The table is put back after each.
  void expect_change(const Case& line, const std::string& statement, Ways<void()> ways) {
    ways["SQL"] = [&] { run(statement); };
    ways["bergy sql"] = [&] { program({"sql", "-c", statement}); };
    const int64_t start = table(line[0]).current_snapshot()->snapshot_id;
    for (const auto& [name, change] : ways) {
      expect_rows(line, {{name, [&] {
                            change();
                            return amounts_in(table(line[0]));
                          }}});
      if (table(line[0]).current_snapshot()->snapshot_id == start) continue;
      EXPECT_NE(line.back(), kRefused) << name << " changed the table: " << statement;
      table(line[0]).manage_snapshots().set_current_snapshot(start).commit();
    }
  }

  /// Column `v` of table `t` in the order of the ids.
  Texts stored_texts() {
    const Scan scan = table("t").scan();
    const Type type = scan.schema().fields[1].type;
    const auto reader = data::to_reader(scan.to_arrow());
    std::map<int64_t, std::string> by_id;
    while (const data::BatchPtr batch = data::next_batch(*reader)) {
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        data::ArrayPtr values = batch->column(1);
        if (values->type_id() == arrow::Type::EXTENSION)
          values = static_cast<const arrow::ExtensionArray&>(*values).storage();
        by_id[data::value_at(*batch->column(0), row, types::int32()).as_integer()] =
            to_text(data::value_at(*values, row, type), type);
      }
    }
    Texts texts;
    for (const auto& [id, text] : by_id) texts.push_back(text);
    return texts;
  }

  /// Each stores rows of an id and a text in table `t`.
  Ways<void(const std::vector<Texts>&)> ways_to_store_text() {
    using Given = const std::vector<Texts>&;
    return {{"C++ append", [this](Given given) { table("t").append(text_stream({"id", "v"}, given)); }},
            {"SQL literals", [this](Given given) { run("INSERT INTO t " + as_values(given)); }},
            {"SQL column of text",
             [this](Given given) { run(formatted("INSERT INTO t FROM ({})", as_values(given))); }},
            {"bergy load",
             [this](Given given) {
               program({"load", "t", "-", "--columns", "id,v", "--delimiter", ","}, as_csv(given));
             }},
            {"bergy sql --param", [this](Given given) {
               Arguments arguments = {"sql"};
               Texts values;
               for (const Texts& row : given) {
                 arguments.insert(arguments.end(), {"--param", formatted("p{}={}", row[0], row[1])});
                 values.push_back(formatted("({0}, :p{0})", row[0]));
               }
               arguments.insert(arguments.end(), {"-c", "INSERT INTO t VALUES " + join(values, ", ")});
               program(arguments);
             }}};
  }

 private:
  Catalog catalog_ = open_catalog({.warehouse = warehouse.path()});
};

TEST_F(Agreement, TextBecomesOneValueOrIsRefused) {
  std::map<std::string, std::vector<Case>> by_type;
  for (const Case& line : cases_of("text")) by_type[line[0]].push_back(line);
  for (const auto& [type, lines] : by_type) {
    for (const auto& [name, store] : ways_to_store_text()) {
      SCOPED_TRACE(formatted("{} into {}", name, type));
      run(formatted(
          "DROP TABLE IF EXISTS t; CREATE TABLE t (id INT, v {}) TBLPROPERTIES ('format-version' = '3')",
          type));
      std::vector<Texts> accepted;
      Texts expected;
      for (const Case& line : lines) {
        if (line[2] == kRefused) {
          EXPECT_THROW(store({Texts{"0", line[1]}}), InvalidInputError) << line[1];
        } else {
          accepted.push_back({std::to_string(accepted.size() + 1), line[1]});
          expected.push_back(line[2]);
        }
      }
      EXPECT_NO_THROW(store(accepted));
      EXPECT_EQ(stored_texts(), expected);
    }
  }
}

TEST_F(Agreement, FiltersAndTimeTravelFindTheSameRows) {
  set_up_tables();
  for (const Case& line : cases_of("filter")) {
    expect_rows(line, with_query(line[0], line[1],
                                 {{"C++", [&] { return amounts_in(table(line[0]), {.filter = line[1]}); }}}));
  }
  for (const Case& line : cases_of("travel")) {
    const Table source = table(line[0]);
    const std::string& filter = line[2];
    const std::vector<Snapshot> snapshots = source.snapshots();
    const Snapshot& snapshot =
        *std::ranges::find(snapshots, source.refs().at(line[1]).snapshot_id, &Snapshot::snapshot_id);
    Ways<Amounts()> ways = {
        {"C++ by tag", [&] { return amounts_in(source, {.filter = filter, .ref = line[1]}); }},
        {"C++ by id",
         [&] { return amounts_in(source, {.filter = filter, .snapshot_id = snapshot.snapshot_id}); }},
        {"C++ by time", [&] {
           return amounts_in(source, {.filter = filter, .as_of_timestamp_ms = snapshot.timestamp_ms});
         }}};
    // The same instant, where the clocks are an hour ahead.
    const std::string time = to_text((snapshot.timestamp_ms + 3'600'000) * 1000, types::timestamp());
    for (const std::string& clause :
         {formatted("VERSION AS OF '{}'", line[1]), formatted("VERSION AS OF {}", snapshot.snapshot_id),
          formatted("TIMESTAMP AS OF '{}+01:00'", time)}) {
      ways = with_query(line[0] + " " + clause, filter, std::move(ways));
    }
    expect_rows(line, ways);
  }
}

TEST_F(Agreement, ChangesLeaveTheSameRows) {
  set_up_tables();
  const Texts columns = {"id", "amount", "status"};
  for (const Case& line : cases_of("delete")) {
    expect_change(line, formatted("DELETE FROM {} WHERE {}", line[0], line[1]),
                  {{"C++", [&] { table(line[0]).delete_rows(line[1]); }}});
  }
  for (const Case& line : cases_of("overwrite")) {
    const std::vector<Texts> given = new_rows(line[2]);
    expect_change(line,
                  formatted("INSERT INTO {} (id, amount, status) REPLACE WHERE {} {}", line[0], line[1],
                            as_values(given)),
                  {{"C++", [&] { table(line[0]).overwrite(text_stream(columns, given), line[1]); }}});
  }
  for (const Case& line : cases_of("upsert")) {
    const std::vector<Texts> given = new_rows(line[1]);
    expect_change(line,
                  formatted("MERGE INTO {} t USING ({}) s(id, amount, status) ON t.id = s.id::BIGINT "
                            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
                            line[0], as_values(given)),
                  {{"C++", [&] { table(line[0]).upsert(text_stream(columns, given), {.keys = {"id"}}); }},
                   {"bergy load", [&] {
                      program({"load", line[0], "-", "--upsert", "--key", "id"},
                              as_csv({columns}) + as_csv(given));
                    }}});
  }
}

}  // namespace
}  // namespace bergy::test
