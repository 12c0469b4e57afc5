// Decodes rows in PostgreSQL's binary form straight into Arrow's arrays.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sync/postgres/protocol/connection.h"
#include "sync/postgres/rows/row_chunks.h"

namespace bergy::syncing::postgres {

/// As Connection::print.
using PrintValues = std::function<std::vector<std::string>(std::span<const BinaryValue>)>;

enum class Operation : char {
  kStore = 'u',
  kDelete = 'd',
  /// Stores a row that takes its unchanged values from the one that was deleted just before it.
  kStoreMoved = 'c',
};

/// A column's number, and a label that its enum was not known to have.
using UnknownLabel = std::pair<int, std::string>;

class RowBuilder {
 public:
  explicit RowBuilder(const std::vector<Column>& columns);
  ~RowBuilder();

  /// Takes a value for each column. If one does not fit, it leaves the row out and gives the cause.
  std::optional<std::string> append(std::span<const Datum> row, Operation operation = Operation::kStore);

  bool is_empty() const { return operations_.empty(); }
  /// About the memory of the rows so far.
  int64_t bytes() const { return bytes_; }
  std::set<UnknownLabel> take_unknown_labels();

  /// Gives the rows so far, and begins anew. `print` is for the columns of Codec::kPrinted.
  RowChunk finish(const PrintValues& print);

 private:
  class ColumnBuilder;

  std::vector<ColumnBuilder> columns_;
  std::string operations_;
  std::vector<int32_t> gaps_;
  std::vector<int32_t> gap_offsets_{0};
  /// Arrow's builders cannot take a value back, so these rows are removed at the end.
  std::vector<int32_t> misfits_;
  int64_t bytes_ = 0;
};

/// The row as a JSON object of PostgreSQL's text for each value, without the unchanged ones.
std::string record_text(const std::vector<Column>& columns, std::span<const Datum> row,
                        const PrintValues& print);

}  // namespace bergy::syncing::postgres
