#include "ingest/input.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <format>
#include <map>
#include <mutex>
#include <utility>

#include "data/arrow_io.h"
#include "format/text.h"
#include "ingest/csv.h"
#include "ingest/debezium.h"
#include "ingest/json_lines.h"
#include "ingest/names.h"
#include "ingest/new_fields.h"
#include "ingest/parquet_file.h"
#include "ingest/row_builder.h"
#include "ingest/survey.h"
#include "table/parallel.h"
#include "table/warnings.h"

namespace bergy::ingest {
namespace {

bool holds_change_events(const SourceFile& source) {
  constexpr size_t kLongestSniffedEvent = size_t{1} << 20;
  std::string start;
  TextStream(source).read_into(start, kLongestSniffedEvent);
  return starts_with_change_event(start);
}

std::vector<std::string> parquet_columns(const SourceFile& source) {
  std::vector<std::string> names;
  for (const Field& field : ParquetFile(source).fields()) names.push_back(field.name);
  return names;
}

}  // namespace

/// One walk over the files, in pieces that threads take in turn: blocks of text, and row groups.
class Input::Pass {
 public:
  struct Piece {
    size_t number = 0;
    const File* file = nullptr;
    int64_t stored_bytes = 0;
    TextBlock block;
    std::shared_ptr<const ParquetFile> parquet;
    int row_group = 0;
  };

  Pass(const Input& input, bool is_surveying) : input_(input), progress_{.is_surveying = is_surveying} {
    for (const File& file : input.files_) {
      if (file.text || !is_surveying) {
        files_.push_back(&file);
        progress_.bytes += file.source.size();
      }
    }
  }

  /// Calls `work` for each piece, on all cores.
  void run(const std::function<void(Piece&)>& work) {
    table::parallel_for(table::available_threads(), [&](size_t) {
      size_t number = SIZE_MAX;
      try {
        while (std::optional<Piece> piece = next(number)) {
          work(*piece);
          report(piece->stored_bytes, 0);
        }
      } catch (...) {
        const std::scoped_lock lock(mutex_);
        errors_[number] = std::current_exception();
      }
    });
    if (!errors_.empty()) std::rethrow_exception(errors_.begin()->second);
  }

  /// Sets `number` to the piece's, also if it throws.
  std::optional<Piece> next(size_t& number) {
    const std::scoped_lock lock(mutex_);
    number = pieces_++;
    for (; errors_.empty() && file_ < files_.size(); ++file_) {
      const File& file = *files_[file_];
      // If this throws, the file is given up.
      const size_t current = std::exchange(file_, files_.size());
      std::optional<Piece> piece = file.text ? next_block(file) : next_row_group(file);
      file_ = current;
      if (!piece) continue;
      piece->number = number;
      piece->file = &file;
      return piece;
    }
    return std::nullopt;
  }

  /// Each call gives the next batch of the piece, and null after the last.
  std::function<data::BatchPtr()> batches_of(Piece& piece, const Schema& schema) {
    if (piece.parquet) {
      return [this, next = piece.parquet->read(piece.row_group, schema)] { return counted(next()); };
    }
    RowBuilder rows(schema, ValueReader(input_.options_.spelling, piece.file->text->habits()));
    piece.file->text->for_each_row(piece.block, [&](const Cell& row, int64_t) { rows.append(row); });
    return [this, batch = rows.finish()]() mutable { return counted(std::exchange(batch, nullptr)); };
  }

  void report(int64_t bytes, int64_t rows) {
    const std::scoped_lock lock(progress_mutex_);
    progress_.bytes_done += bytes;
    progress_.rows += rows;
    if (input_.progress_) input_.progress_(progress_);
  }

 private:
  data::BatchPtr counted(data::BatchPtr batch) {
    if (batch) report(0, batch->num_rows());
    return batch;
  }

  std::optional<Piece> next_block(const File& file) {
    if (!blocks_) blocks_.emplace(file.source, *file.text);
    std::optional<TextBlock> block = blocks_->next();
    if (block) return Piece{.stored_bytes = block->stored_bytes, .block = std::move(*block)};
    blocks_.reset();
    return std::nullopt;
  }

  std::optional<Piece> next_row_group(const File& file) {
    if (!parquet_) parquet_ = std::make_shared<ParquetFile>(file.source);
    if (row_group_ < parquet_->row_groups()) {
      return Piece{.stored_bytes = file.source.size() / parquet_->row_groups(),
                   .parquet = parquet_,
                   .row_group = row_group_++};
    }
    parquet_.reset();
    row_group_ = 0;
    return std::nullopt;
  }

  const Input& input_;
  std::vector<const File*> files_;

  std::mutex mutex_;
  size_t file_ = 0;
  size_t pieces_ = 0;
  std::optional<BlockReader> blocks_;
  std::shared_ptr<const ParquetFile> parquet_;
  int row_group_ = 0;
  std::map<size_t, std::exception_ptr> errors_;

  std::mutex progress_mutex_;
  Progress progress_;
};

Input::Input(const std::vector<std::string>& paths, ReadOptions options, ProgressHandler progress,
             const std::optional<std::string>& event_ordering)
    : options_(std::move(options)), progress_(std::move(progress)) {
  for (const std::string& path : paths) {
    SourceFile source(path);
    InputFormat format = options_.format ? *options_.format : detect_format(source);
    if (!options_.format && format == InputFormat::kJsonLines && event_ordering &&
        holds_change_events(source)) {
      format = InputFormat::kDebezium;
    }
    std::unique_ptr<TextFormat> text;
    switch (format) {
      case InputFormat::kCsv: text = open_csv(source, options_); break;
      case InputFormat::kJsonLines: text = std::make_unique<JsonLinesFormat>(source.name()); break;
      case InputFormat::kDebezium: text = open_debezium(source.name(), event_ordering.value_or("")); break;
      case InputFormat::kParquet: break;
    }
    files_.push_back({std::move(source), format, std::move(text)});
  }
}

bool Input::has_change_events() const {
  return std::ranges::find(files_, InputFormat::kDebezium, &File::format) != files_.end();
}

std::vector<Field> Input::find_fields(const std::vector<Field>& known, int format_version) const {
  std::vector<Field> fields;
  Survey survey;
  for (const File& file : files_) {
    if (file.text) {
      survey.merge(Survey(file.text->columns()));
    } else {
      add_fields(fields, storable_fields(ParquetFile(file.source).fields(), format_version));
    }
  }

  // Surveys are merged in the order of the input, which is then the order of the columns.
  std::mutex mutex;
  std::map<size_t, Survey> waiting;
  size_t merged = 0;
  Pass(*this, true).run([&](Pass::Piece& piece) {
    Survey seen;
    piece.file->text->for_each_row(piece.block, [&](const Cell& row, int64_t line) {
      seen.observe(row, options_.spelling, {piece.file->source.name(), line});
    });
    const std::scoped_lock lock(mutex);
    waiting.emplace(piece.number, std::move(seen));
    for (; waiting.contains(merged); ++merged) survey.merge(waiting.extract(merged).mapped());
  });

  std::vector<Field> typed = known;
  add_fields(typed, fields);
  add_fields(fields, survey.fields(typed, options_.spelling, format_version));
  return fields;
}

void Input::check_columns(const Schema& schema) const {
  std::vector<std::string> already_missed;
  for (const File& file : files_) {
    const std::vector<std::string> names = file.text ? file.text->columns() : parquet_columns(file.source);
    if (names.empty()) continue;
    std::vector<bool> is_given(schema.fields.size());
    for (const std::string& name : names) {
      const std::optional<size_t> index = find_field(schema.fields, name);
      if (!index) {
        throw InvalidInputError(std::format("{}, column {}: {}", file.source.name(), name,
                                            describe_unknown_column(schema.fields, name)));
      }
      is_given[*index] = true;
    }

    std::vector<std::string> missed;
    for (size_t i = 0; i < schema.fields.size(); ++i) {
      const Field& field = schema.fields[i];
      if (is_given[i] || !field.write_default.is_null()) continue;
      if (field.required) {
        throw InvalidInputError(
            std::format("{} lacks the required column {}", file.source.name(), field.name));
      }
      missed.push_back(field.name);
    }
    if (!missed.empty() && missed != already_missed) {
      table::warn(
          std::format("{} lacks {}, which will be NULL", file.source.name(), format::join(missed, ", ")));
      already_missed = std::move(missed);
    }
  }
}

void Input::read_all(const Schema& schema, const std::function<void(const data::BatchPtr&)>& take) const {
  Pass pass(*this, false);
  pass.run([&](Pass::Piece& piece) {
    const auto next = pass.batches_of(piece, schema);
    while (const data::BatchPtr batch = next()) take(batch);
  });
}

std::shared_ptr<arrow::RecordBatchReader> Input::read_in_order(const Schema& schema) const {
  auto next = [&schema, pass = std::make_shared<Pass>(*this, false),
               batches = std::function<data::BatchPtr()>()]() mutable -> data::BatchPtr {
    while (true) {
      if (data::BatchPtr batch = batches ? batches() : nullptr) return batch;
      batches = nullptr;
      size_t number = 0;
      std::optional<Pass::Piece> piece = pass->next(number);
      if (!piece) return nullptr;
      batches = pass->batches_of(*piece, schema);
      pass->report(piece->stored_bytes, 0);
    }
  };
  return data::make_batch_reader(data::to_arrow_schema(schema), std::move(next));
}

}  // namespace bergy::ingest
