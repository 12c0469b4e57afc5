// Runs a SQL statement, and prints its rows as a table, one value a line, CSV or JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cli/output/destination.h"
#include "sql/session/session.h"

namespace bergy::cli {

enum class OutputFormat : uint8_t { kTable, kVertical, kCsv, kJson, kJsonLines };

inline constexpr std::string_view kOutputFormatNames = "table, vertical, csv, json or jsonl";
std::optional<OutputFormat> parse_output_format(std::string_view name);

/// How results are printed. Only the formats for people, `table` and `vertical`, are ever cut or paged.
struct Presentation {
  OutputFormat format = OutputFormat::kTable;
  /// In place of stdout, if not null. It gets what a pipe would.
  Destination* file = nullptr;
  /// The command that gets whole results, if stdout is a terminal; empty for none.
  std::string pager;
  /// Whether a terminal without a pager gets only a screenful.
  bool cuts = true;
  /// Said below a result that was cut.
  std::string way_to_more;
};

/// Runs a statement, with its result on stdout and what it wrote on stderr.
void run_statement(sql::Session& session, const sql::Statement& statement, const Presentation& presentation,
                   const sql::Parameters& parameters);

}  // namespace bergy::cli
