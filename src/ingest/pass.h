// Walks over a load's files in pieces that threads take in turn: blocks of text, and row groups.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "ingest/files/typed_file.h"
#include "ingest/text/text_format.h"
#include "ingest/values/file_spelling.h"

namespace bergy::ingest {

/// One of a load's files, or one sheet of a workbook.
struct OpenedFile {
  SourceFile source;
  InputFormat format = InputFormat::kCsv;
  /// Null for a file that has its own types.
  std::unique_ptr<TextFormat> text;
  FileSpelling spelling;
};

struct Piece {
  OpenedFile* file = nullptr;
  int64_t stored_bytes = 0;
  TextBlock block;
  std::shared_ptr<const TypedFile> typed;
  int part = 0;
};

/// A short row takes room in every column too, so a batch may have only so many.
int64_t most_rows_in_a_batch(const Schema& schema);

class Pass {
 public:
  /// `schema` is what the rows are built as. A pass that finds types has none, and skips typed files.
  Pass(std::deque<OpenedFile>& files, const Schema* schema, const ReadOptions& options);

  /// What is left to do for a piece once all before it are done. It is done also if the work throws.
  using Conclusion = std::function<void()>;
  /// Calls `work` for each piece, on all cores, and the conclusions one at a time in the input's order.
  /// Of several faults, the first in the input is thrown.
  void run(const std::function<void(Piece&, std::vector<Conclusion>&)>& work);

  /// In place of `run`, for one thread.
  /// `spare` is as for BlockReader.
  std::optional<Piece> next(std::string& spare);
  void report(int64_t bytes, int64_t rows);
  /// For a pass that finds types, and may be loading too.
  void report_as_loading(bool is_loading);

 private:
  std::vector<OpenedFile*> files_;
  int64_t memory_limit_;
  int64_t most_lines_ = INT64_MAX;

  size_t file_ = 0;
  std::optional<BlockReader> blocks_;
  std::shared_ptr<const TypedFile> typed_;
  int part_ = 0;

  std::mutex progress_mutex_;
  std::function<void(const LoadProgress&)> handler_;
  LoadProgress progress_;
};

}  // namespace bergy::ingest
