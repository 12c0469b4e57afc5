#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "ingest/columnar/typed_file.h"
#include "ingest/progress.h"
#include "ingest/text/text_format.h"

namespace bergy::ingest {

/// One of a load's files.
struct OpenedFile {
  SourceFile source;
  InputFormat format = InputFormat::kCsv;
  /// Null for a file that has its own types.
  std::unique_ptr<TextFormat> text;
  FileSpelling spelling;

  std::unique_ptr<TypedFile> open_typed() const;
};

/// One walk over files, in pieces that threads take in turn: blocks of text, and row groups.
class Pass {
 public:
  struct Piece {
    OpenedFile* file = nullptr;
    int64_t stored_bytes = 0;
    TextBlock block;
    std::shared_ptr<const TypedFile> typed;
    int part = 0;
  };

  /// A survey skips the files that have their own types.
  Pass(std::deque<OpenedFile>& files, bool is_surveying, ProgressHandler progress);

  /// What is left to do for a piece once all before it are done.
  using Conclusion = std::function<void()>;
  /// Calls `work` for each piece, on all cores, and the conclusions one at a time in the input's order.
  /// Of several faults, the first in the input is thrown.
  void run(const std::function<Conclusion(Piece&)>& work);

  /// In place of `run`, for one thread.
  std::optional<Piece> next();
  void report(int64_t bytes, int64_t rows);

 private:
  std::optional<Piece> take(size_t& number);
  std::optional<Piece> next_block(const OpenedFile& file);
  std::optional<Piece> next_part(const OpenedFile& file);
  void conclude(size_t& number, Conclusion conclusion);

  std::vector<OpenedFile*> files_;

  std::mutex mutex_;
  size_t file_ = 0;
  size_t pieces_ = 0;
  std::optional<BlockReader> blocks_;
  std::shared_ptr<const TypedFile> typed_;
  int part_ = 0;
  std::map<size_t, std::exception_ptr> errors_;

  std::mutex conclusion_mutex_;
  std::map<size_t, Conclusion> waiting_;
  size_t concluded_ = 0;

  std::mutex progress_mutex_;
  ProgressHandler handler_;
  Progress progress_;
};

}  // namespace bergy::ingest
