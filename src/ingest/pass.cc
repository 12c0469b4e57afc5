#include "ingest/pass.h"

#include <utility>

#include "table/parallel.h"

namespace bergy::ingest {

std::unique_ptr<TypedFile> OpenedFile::open_typed() const {
  return format == InputFormat::kParquet ? open_parquet(source) : open_record_file(source, format);
}

Pass::Pass(std::deque<OpenedFile>& files, bool is_surveying, ProgressHandler progress)
    : handler_(std::move(progress)), progress_{.is_surveying = is_surveying} {
  for (OpenedFile& file : files) {
    if (is_surveying && !file.text) continue;
    files_.push_back(&file);
    progress_.bytes += file.source.size();
  }
}

void Pass::run(const std::function<Conclusion(Piece&)>& work) {
  table::parallel_for(table::available_threads(), [&](size_t) {
    size_t number = SIZE_MAX;
    try {
      while (std::optional<Piece> piece = take(number)) {
        conclude(number, work(*piece));
        report(piece->stored_bytes, 0);
      }
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      errors_[number] = std::current_exception();
    }
  });
  if (!errors_.empty()) std::rethrow_exception(errors_.begin()->second);
}

std::optional<Pass::Piece> Pass::next() {
  size_t number = 0;
  return take(number);
}

/// Sets `number` to the piece's, also if it throws.
std::optional<Pass::Piece> Pass::take(size_t& number) {
  const std::scoped_lock lock(mutex_);
  number = pieces_++;
  for (; errors_.empty() && file_ < files_.size(); ++file_) {
    OpenedFile& file = *files_[file_];
    // If this throws, the file is given up.
    const size_t current = std::exchange(file_, files_.size());
    std::optional<Piece> piece = file.text ? next_block(file) : next_part(file);
    file_ = current;
    if (!piece) continue;
    piece->file = &file;
    return piece;
  }
  return std::nullopt;
}

/// Sets `number` to that of a conclusion that throws, after which no other is reached.
void Pass::conclude(size_t& number, Conclusion conclusion) {
  const std::scoped_lock lock(conclusion_mutex_);
  waiting_.emplace(number, std::move(conclusion));
  for (; waiting_.contains(concluded_); ++concluded_) {
    number = concluded_;
    waiting_.extract(concluded_).mapped()();
  }
}

void Pass::report(int64_t bytes, int64_t rows) {
  const std::scoped_lock lock(progress_mutex_);
  progress_.bytes_done += bytes;
  progress_.rows += rows;
  if (handler_) handler_(progress_);
}

std::optional<Pass::Piece> Pass::next_block(const OpenedFile& file) {
  if (!blocks_) blocks_.emplace(*file.text);
  std::optional<TextBlock> block = blocks_->next();
  if (block) return Piece{.stored_bytes = block->stored_bytes, .block = std::move(*block)};
  blocks_.reset();
  return std::nullopt;
}

std::optional<Pass::Piece> Pass::next_part(const OpenedFile& file) {
  if (!typed_) typed_ = file.open_typed();
  if (part_ < typed_->parts()) {
    return Piece{.stored_bytes = file.source.size() / typed_->parts(), .typed = typed_, .part = part_++};
  }
  typed_.reset();
  part_ = 0;
  return std::nullopt;
}

}  // namespace bergy::ingest
