#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "ingest/cell.h"
#include "ingest/text_format.h"

namespace bergy::ingest {

/// Parses JSON into cells, keeping each number's digits. One thread at a time.
class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  /// Takes an object or an array. The cell lasts until the next call. Throws CellError.
  const Cell& parse(std::string_view text);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// A file with one JSON object on each line.
class JsonLinesFormat : public TextFormat {
 public:
  explicit JsonLinesFormat(std::string file) : file_(std::move(file)) {}

  size_t whole_rows_size(std::string_view text) const override;
  void for_each_row(TextBlock& block, const RowVisitor& visit) const override;

 protected:
  /// Visits the lines that are not blank, trimmed, and adds the file and line to a CellError.
  void for_each_line(const TextBlock& block,
                     const std::function<void(std::string_view text, int64_t line)>& visit) const;
  static const Cell& parse_object(JsonParser& parser, std::string_view text);

 private:
  std::string file_;
};

}  // namespace bergy::ingest
