#include "ingest/pass.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <map>
#include <utility>

#include "base/runtime/parallel.h"
#include "bergy/spec/schemas.h"
#include "ingest/limits.h"

namespace bergy::ingest {

int64_t most_rows_in_a_batch(const Schema& schema) {
  constexpr int64_t kMostValuesInABatch = 2'000'000;
  int64_t columns = 1;
  for_each_field(schema.fields, [&](const Field&) { ++columns; });
  return kMostValuesInABatch / columns;
}

Pass::Pass(std::deque<OpenedFile>& files, const Schema* schema, const ReadOptions& options)
    : memory_limit_(options.memory_limit),
      handler_(options.on_progress),
      progress_{.is_finding_types = schema == nullptr} {
  for (OpenedFile& file : files) {
    if (schema == nullptr && !file.text) continue;
    files_.push_back(&file);
    progress_.bytes += file.source.size();
  }
  if (schema != nullptr) most_lines_ = most_rows_in_a_batch(*schema);
}

void Pass::run(const std::function<void(Piece&, std::vector<Conclusion>&)>& work) {
  constexpr size_t kBytesForAThread = size_t{48} << 20;
  const size_t affordable =
      memory_limit_ > 0 ? 1 + (static_cast<size_t>(memory_limit_) / kBytesForAThread) : SIZE_MAX;
  std::atomic<bool> has_failed = false;
  std::mutex taking;
  size_t taken = 0;
  std::mutex concluding;
  size_t concluded = 0;
  std::map<size_t, std::vector<Conclusion>> waiting;

  parallel_for(std::min(available_threads(), affordable), [&](size_t) {
    std::string spare;
    while (true) {
      std::unique_lock turn(taking, std::try_to_lock);
      if (!turn) {
        // While one thread decompresses, another can encode.
        const Turn lent(Turn::kLent);
        turn.lock();
      }
      const size_t number = taken++;
      std::vector<Conclusion> conclusions;
      try {
        std::optional<Piece> piece = has_failed ? std::nullopt : next(spare);
        if (!piece) return;
        turn.unlock();
        work(*piece, conclusions);
        report(piece->stored_bytes, 0);
        spare = std::move(piece->block.text);
      } catch (...) {
        has_failed = true;
        conclusions.emplace_back([error = std::current_exception()] { std::rethrow_exception(error); });
      }
      const std::scoped_lock lock(concluding);
      waiting.emplace(number, std::move(conclusions));
      try {
        for (; waiting.contains(concluded); ++concluded) {
          const auto ready = waiting.extract(concluded);
          for (const Conclusion& conclude : ready.mapped()) conclude();
        }
      } catch (...) {
        has_failed = true;  // The count stays at this piece, so no later one is concluded.
        throw;
      }
    }
  });
}

std::optional<Piece> Pass::next(std::string& spare) {
  for (; file_ < files_.size(); ++file_, blocks_.reset(), typed_.reset(), part_ = 0) {
    OpenedFile* file = files_[file_];
    if (file->text) {
      if (!blocks_) blocks_.emplace(*file->text, Limits(memory_limit_).row_bytes, most_lines_);
      if (std::optional<TextBlock> block = blocks_->next(spare))
        return Piece{file, block->stored_bytes, std::move(*block)};
    } else {
      if (!typed_) typed_ = std::make_shared<TypedFile>(file->source, file->format);
      if (part_ < typed_->parts())
        return Piece{file, file->source.size() / typed_->parts(), {}, typed_, part_++};
    }
  }
  return std::nullopt;
}

void Pass::report_as_loading(bool is_loading) {
  const std::scoped_lock lock(progress_mutex_);
  progress_.is_finding_types = !is_loading;
}

void Pass::report(int64_t bytes, int64_t rows) {
  const std::scoped_lock lock(progress_mutex_);
  progress_.bytes_done += bytes;
  progress_.rows += rows;
  if (handler_) handler_(progress_);
}

}  // namespace bergy::ingest
