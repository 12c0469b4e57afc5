// Runs a SQL statement, and prints its rows as a table, CSV or JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "sql/session/session.h"

namespace bergy::cli {

enum class OutputFormat : uint8_t { kTable, kCsv, kJson, kJsonLines };

/// From `table`, `csv`, `json` or `jsonl`.
std::optional<OutputFormat> parse_output_format(std::string_view name);

/// Runs a statement, with its result on stdout and what it wrote on stderr.
void run_statement(sql::Session& session, const sql::Statement& statement, OutputFormat format,
                   const sql::Parameters& parameters);

}  // namespace bergy::cli
