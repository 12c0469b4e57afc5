// Names the table and resources of a piece of maintenance, and reports its stages.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "bergy/maintenance.h"
#include "bergy/row_changes.h"
#include "table/catalog.h"
#include "table/transaction.h"

namespace bergy::maintain {

/// A table to work on, and what the work may use.
struct Job {
  std::shared_ptr<table::Catalog> catalog;
  Identifier name;
  Resources resources;
  /// Added to the summaries of the snapshots that its rewrites and deletes make.
  Properties summary;
  /// Says of a data or delete file that the cures must leave it, and its rows, alone. May be empty.
  std::function<bool(const DataFile&)> spares;
  /// Expiry keeps at least the states of so long, whatever the table's retention.
  int64_t least_history_ms = 0;

  bool may_touch(const DataFile& file) const { return !spares || !spares(file); }
  /// As it is now.
  TableState load() const { return catalog->load_table(name); }
  table::Transaction begin(TableState base) const { return {catalog, name, std::move(base)}; }
  WriteOptions write_options() const;
  void check_cancelled() const;
};

/// Counts the work of one stage, and stops it when it is cancelled. Safe to share between threads.
class Stage {
 public:
  Stage(const Job& job, std::string name, int64_t total) : job_(job), name_(std::move(name)), total_(total) {
    advance(0);
  }

  void advance(int64_t amount = 1);

 private:
  const Job& job_;
  std::string name_;
  int64_t total_;
  std::mutex mutex_;
  int64_t done_ = 0;
};

/// Calls `work` for each index as a stage, on as many threads as suit the table's storage.
void for_each_in_stage(const Job& job, const TableState& table, const std::string& stage, size_t count,
                       const std::function<void(size_t)>& work);

/// At every depth, parents first.
std::vector<Namespace> all_namespaces(table::Catalog& catalog);

inline constexpr int64_t kDayMs = 86'400'000;

}  // namespace bergy::maintain
