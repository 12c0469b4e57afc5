// The readers of plain files, by format.
#pragma once

#include "bergy/arrow/plain_files.h"

namespace bergy::data {

template <typename Column>
std::vector<Column> unless_skipped(const std::vector<Column>& columns, const std::vector<bool>& skipped) {
  std::vector<Column> kept;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (skipped.empty() || !skipped.at(i)) kept.push_back(columns[i]);
  }
  return kept;
}

std::unique_ptr<PlainFile> open_plain_parquet(std::shared_ptr<InputFile> file);
/// For ORC and Avro.
std::unique_ptr<PlainFile> open_record_file(std::shared_ptr<InputFile> file, FileFormat format);

}  // namespace bergy::data
