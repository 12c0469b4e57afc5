#include "rows/write/row_changes.h"

#include <algorithm>
#include <atomic>

#include "base/formatted.h"
#include "bergy/error.h"
#include "data/write/partitioned_writer.h"
#include "rows/write/change_set.h"
#include "rows/write/lineage.h"
#include "table/transaction.h"

namespace bergy::rows {
namespace {

std::string statement_name(RowCommand command) {
  if (command == RowCommand::kDelete) return "DELETE";
  return command == RowCommand::kUpdate ? "UPDATE" : "MERGE";
}

/// Reads `_file`, which may be a dictionary.
class FilePaths {
 public:
  explicit FilePaths(const data::ArrayPtr& files) : paths_(files) {
    if (files->type_id() != arrow::Type::DICTIONARY) return;
    encoded_ = static_cast<const arrow::DictionaryArray*>(files.get());
    paths_ = encoded_->dictionary();
  }

  bool is_text() const { return paths_->type_id() == arrow::Type::STRING; }
  std::string_view operator[](int64_t row) const {
    return static_cast<const arrow::StringArray&>(*paths_).GetView(
        encoded_ != nullptr ? encoded_->GetValueIndex(row) : row);
  }

 private:
  data::ArrayPtr paths_;
  const arrow::DictionaryArray* encoded_ = nullptr;
};

struct PathHash : std::hash<std::string_view> {
  using is_transparent = void;
};

}  // namespace

std::string_view property_name(RowCommand command) {
  if (command == RowCommand::kDelete) return "delete";
  return command == RowCommand::kUpdate ? "update" : "merge";
}

class RowChanges::Impl {
 public:
  Impl(table::Transaction& transaction, RowCommand command, Filter scanned, const WriteOptions& options)
      : command_(command),
        scanned_(std::move(scanned)),
        changes_(transaction, options, mode_of(*transaction.state().metadata, property_name(command))) {}

  void insert(const data::BatchPtr& rows) {
    changes_.insert(rows);
    inserted_ += rows->num_rows();
  }

  void update(const TargetRows& targets, const data::BatchPtr& rows) {
    const bool keeps_ids = has_lineage(changes_.metadata());
    if (keeps_ids && (!targets.row_ids || targets.row_ids->type_id() != arrow::Type::INT64))
      throw InvalidInputError("an update in version 3 needs the rows' ids");
    record(targets, &Targets::removed, /*is_update=*/true);
    changes_.insert(keeps_ids ? with_row_ids(changes_.metadata(), *rows, targets.row_ids) : rows);
    updated_ += rows->num_rows();
  }

  void remove(const TargetRows& targets) { record(targets, &Targets::removed); }
  void keep(const TargetRows& targets) { record(targets, &Targets::kept); }

  WriteResult finish() {
    int64_t removed = 0;
    for (const ScanTask& task : files_.empty() ? std::vector<ScanTask>() : changes_.plan(scanned_)) {
      const auto file = files_.find(task.file.path);
      if (file == files_.end()) continue;
      removed += changes_.remove_rows(task, file->second.removed);
      file->second.is_planned = true;
    }
    for (const auto& [path, targets] : files_) {
      if (targets.is_planned) continue;
      throw InvalidInputError(
          formatted("cannot change rows of {}: the snapshot of {} that was read lacks that file", path,
                    changes_.table().name));
    }
    return changes_.stage(
        {.intent = command_ == RowCommand::kDelete ? Intent::kDelete : Intent::kUpdate,
         .description = statement_name(command_),
         .read = changes_.read_set(property_name(command_), scanned_)},
        {.rows_inserted = inserted_, .rows_updated = updated_, .rows_deleted = removed - updated_});
  }

 private:
  struct Targets {
    PositionSet removed;
    PositionSet kept;
    bool is_planned = false;
  };

  void record(const TargetRows& targets, PositionSet Targets::* set, bool is_update = false) {
    data::check_cancelled(changes_.options());
    const FilePaths paths(targets.files);
    if (!paths.is_text() || targets.positions->type_id() != arrow::Type::INT64 ||
        targets.files->null_count() + targets.positions->null_count() > 0) {
      throw InvalidInputError("target rows need a utf8 file and an int64 position");
    }
    const auto& positions = static_cast<const arrow::Int64Array&>(*targets.positions);
    const std::lock_guard lock(mutex_);
    auto file = files_.end();
    for (int64_t row = 0; row < positions.length(); ++row) {
      if (file == files_.end() || file->first != paths[row]) file = files_.find(paths[row]);
      if (file == files_.end()) file = files_.try_emplace(std::string(paths[row])).first;
      Targets& found = file->second;
      const auto position = static_cast<uint64_t>(positions.Value(row));
      const PositionSet& other = set == &Targets::removed ? found.kept : found.removed;
      const bool first_time = (found.*set).addChecked(position) && !other.contains(position);
      const bool may_repeat =
          command_ == RowCommand::kDelete || (command_ == RowCommand::kDeletingMerge && !is_update);
      if (!first_time && !may_repeat) refuse_second_match(file->first, position);
    }
  }

  [[noreturn]] void refuse_second_match(const std::string& path, uint64_t position) {
    const std::string_view verb = command_ == RowCommand::kUpdate ? "UPDATE" : "MERGE into";
    const auto is_listing = [&](const ScanTask& task) { return task.file.path == path; };
    if (std::ranges::count_if(changes_.plan(scanned_), is_listing) > 1) {
      throw InvalidInputError(formatted(
          "cannot {} {}: the table lists {} more than once, so the copies of its rows cannot be told apart. "
          "The table is unchanged. Roll back the commit that added the file again, or rewrite the table with "
          "INSERT OVERWRITE.",
          verb, changes_.table().name, path));
    }
    throw InvalidInputError(formatted(
        "cannot {} {}: more than one source row matches one target row (row {} of {}). The table is "
        "unchanged. Remove the duplicates from the source, or tighten the condition.",
        verb, changes_.table().name, position, path));
  }

  RowCommand command_;
  Filter scanned_;
  ChangeSet changes_;
  std::atomic<int64_t> inserted_ = 0;
  std::atomic<int64_t> updated_ = 0;
  std::mutex mutex_;
  std::unordered_map<std::string, Targets, PathHash, std::equal_to<>> files_;
};

RowChanges::RowChanges(table::Transaction& transaction, RowCommand command, Filter scanned,
                       const WriteOptions& options)
    : impl_(std::make_unique<Impl>(transaction, command, std::move(scanned), options)) {}

RowChanges::~RowChanges() = default;

void RowChanges::insert(const data::BatchPtr& rows) { impl_->insert(rows); }

void RowChanges::update(const TargetRows& targets, const data::BatchPtr& rows) {
  impl_->update(targets, rows);
}

void RowChanges::remove(const TargetRows& targets) { impl_->remove(targets); }

void RowChanges::keep(const TargetRows& targets) { impl_->keep(targets); }

WriteResult RowChanges::finish() { return impl_->finish(); }

}  // namespace bergy::rows
