#include "sync/folder.h"

#include <algorithm>

#include "base/files/location.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/runtime/cancellation.h"
#include "bergy/engine/loading.h"
#include "bergy/tools/status.h"
#include "sync/beginning.h"
#include "sync/landing.h"
#include "sync/loading.h"
#include "sync/positions.h"
#include "sync/run.h"
#include "sync/target.h"

namespace bergy::syncing {
namespace {

/// The record of progress has each file in the commit with its rows, so a folder needs no position.
class FolderLoop {
 public:
  FolderLoop(Catalog& catalog, const std::string& source, Identifier table, const SyncOptions& options)
      : catalog_(catalog),
        table_(std::move(table)),
        options_(options),
        load_(load_options_of(options)),
        run_(options),
        target_(catalog, options),
        landing_(catalog, source) {}

  SyncProgress run() {
    return run_.keep_going([this] {
      run_.with_setbacks([this] { target_.check_rejects_table(); });
      while (true) {
        const auto next = std::chrono::steady_clock::now() + options_.commit_every;
        run_.with_setbacks([this] { catch_up(); });
        if (options_.once) break;
        cancellable_sleep(next - std::chrono::steady_clock::now());
      }
      run_.with_setbacks([this] { run_.count_upkeep([this] { return target_.finish_upkeep(); }); });
    });
  }

 private:
  void catch_up() {
    const std::optional<Table> table = target_.take_over(table_);
    const std::vector<ListedFile> files = landing_.new_files(table_, load_.upsert.has_value());
    run_.note_connected();
    if (files.empty()) {
      run_.note_batch({});
      return keep_up(Pace::kAbreast);
    }
    if (table) refuse_own_files(*table, files);
    load_.write.progress = nullptr;
    if (!table || !has_folder_mark(state_of(*table), options_.name)) {
      load_.write.progress = std::make_shared<ProgressChange>(
          ProgressChange{.values = {{.name = folder_mark_name(options_.name), .value = "1"}}});
    }
    for (std::span<const ListedFile> rest = files; !rest.empty();) {
      size_t count = 1;
      for (int64_t bytes = rest[0].size; count < rest.size() && bytes < options_.commit_size; ++count)
        bytes += rest[count].size;
      load(rest.first(count));
      rest = rest.subspan(count);
      keep_up(rest.empty() ? Pace::kAbreast : Pace::kBehind);
    }
  }

  void keep_up(Pace pace) {
    run_.count_upkeep([&] { return target_.keep_up(pace); });
  }

  /// Each commit would bring a new file, without end.
  static void refuse_own_files(const Table& table, std::span<const ListedFile> files) {
    const Location folder = Location::real(table.location());
    const Location data =
        Location::real(string_property(table.properties(), "write.data.path", table.location()));
    for (const ListedFile& file : files) {
      const Location real = Location::real(file.location);
      if (!folder.contains(real) && !data.contains(real)) continue;
      throw InvalidInputError(
          formatted("cannot sync {} into {}, in whose own folder it lies; keep the landing folder apart from "
                    "the warehouse",
                    file.location, table.name()));
    }
  }

  void load(std::span<const ListedFile> files) {
    BatchOutcome outcome{.source_time_ms = std::ranges::max(files, {}, &ListedFile::modified_ms).modified_ms};
    const auto commit = [&](const StagedLoad& staged) {
      commit_load(staged);
      outcome.has_committed = true;
    };
    load_.write.snapshot_properties =
        overlaid(load_.write.snapshot_properties, sync_summary(options_.name, outcome.source_time_ms));
    LoadResult result;
    try {
      result = load_listed(catalog_, table_, files, load_, {commit, options_.rejects.has_value()});
    } catch (const NotFoundError& error) {
      if (std::ranges::all_of(files, [&](const ListedFile& file) { return landing_.has(file); })) throw;
      throw Setback(error.what(), std::current_exception());
    }
    if (outcome.has_committed) load_.write.progress = nullptr;
    outcome.rows = result.rows_read;
    outcome.rows_rejected = result.rows_rejected;
    outcome.files = result.files_read;
    describe_new_columns(options_, table_, result.created, result.new_columns, result.notes);
    run_.note_batch(outcome);
  }

  void commit_load(const StagedLoad& staged) {
    if (staged.creates_table) target_.add_default_properties(staged.transaction);
    if (load_.upsert) prefer_merge_on_read(staged.transaction);
    target_.guard(staged.transaction);
    if (load_.write.progress) note_beginning(staged.transaction, options_.name);
    std::vector<RejectedRecord> rejected;
    for (const RejectedRow& row : staged.rejected)
      rejected.push_back({table_, row.place, row.cause, row.text});
    try {
      target_.commit({&staged.transaction}, rejected);
    } catch (const AlreadyExistsError& error) {
      throw ConflictError(error.what());  // It may be the table of rejects that another writer has created.
    }
  }

  Catalog& catalog_;
  Identifier table_;
  const SyncOptions& options_;
  LoadOptions load_;
  SyncRun run_;
  Target target_;
  Landing landing_;
};

}  // namespace

SyncProgress sync_folder(Catalog& catalog, const std::string& source, const Identifier& table,
                         const SyncOptions& options) {
  return FolderLoop(catalog, source, table, options).run();
}

}  // namespace bergy::syncing
