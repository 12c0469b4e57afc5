// Decodes all the columns of a batch, from a reader that gives them one at a time.
#pragma once

#include <optional>

#include "base/runtime/parallel.h"
#include "data/arrow/compact.h"
#include "data/read/file_reader.h"

namespace bergy::data {

inline void for_each_column(size_t count, bool uses_threads, const std::function<void(size_t index)>& work) {
  if (uses_threads) return parallel_for(count, work);
  for (size_t index = 0; index < count; ++index) work(index);
}

/// `reader` has FileReader's `advance`, `column` and `deserves_threads`. No array is compact.
template <typename Reader>
std::optional<FileBatch> next_whole_batch(Reader& reader, size_t columns) {
  while (const std::optional<RowRange> rows = reader.advance()) {
    try {
      FileBatch batch{rows->first, rows->count, std::vector<ArrayPtr>(columns)};
      for_each_column(columns, reader.deserves_threads(),
                      [&](size_t index) { batch.columns[index] = expand(reader.column(index, *rows)); });
      return batch;
    } catch (const BatchTooLarge&) {
      // The rows come again.
    }
  }
  return std::nullopt;
}

}  // namespace bergy::data
