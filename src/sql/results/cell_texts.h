// Spells a chunk's cells as text or JSON, one by one or as whole lines.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sql/results/lines.h"

namespace duckdb {
class ClientContext;
class DataChunk;
}  // namespace duckdb

namespace bergy::sql {

std::string to_csv_field(std::string_view text);

// These may run on any thread while the statement goes on.
std::vector<Row> to_rows(duckdb::ClientContext& context, duckdb::DataChunk& chunk, CellFormat format);
std::string to_lines(duckdb::ClientContext& context, duckdb::DataChunk& chunk, CellFormat format,
                     const LineLayout& layout);

}  // namespace bergy::sql
