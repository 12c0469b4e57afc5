#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/warnings.h"
#include "bergy/engine/planning.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
#include "catalog/open.h"
#include "support/errors.h"
#include "support/temp_dir.h"
#include "table/scan/manifests.h"
#include "table/transaction.h"

namespace bergy::test {

using Strings = std::vector<std::string>;

/// Collects warnings while it lives.
struct Warnings {
  Warnings() {
    set_warning_handler([this](const std::string& message) { messages.push_back(message); });
  }
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;
  ~Warnings() { set_warning_handler(nullptr); }

  Strings messages;
};

/// A table `t (id long, p string)`, partitioned by `p`, for tests of metadata. Its data files hold no rows.
class TableFixture : public testing::Test {
 protected:
  static TableDefinition definition(Properties properties = {}) {
    return {.schema = {.fields = {{.name = "id", .type = types::int64()},
                                  {.name = "p", .type = types::string()}}},
            .partition_by = {{.column = "p"}},
            .properties = std::move(properties)};
  }

  void create(Properties properties = {}) { create_as("t", definition(std::move(properties))); }
  TableState create_as(const Identifier& name, const TableDefinition& what = definition()) {
    const auto transaction = table::Transaction::create(catalog_, name, what);
    transaction->commit();
    return transaction->state();
  }

  TableState load(const Identifier& name = "t") const { return catalog_->load_table(name); }
  std::unique_ptr<table::Transaction> begin(const Identifier& name = "t") const {
    return table::Transaction::begin(catalog_, name);
  }
  Snapshot head() const { return *load().metadata->current_snapshot(); }

  /// Commits what `steps` stages.
  void change(const std::function<void(table::Transaction&)>& steps) const {
    const auto transaction = begin();
    steps(*transaction);
    transaction->commit();
  }
  int64_t commit(SnapshotChange what) const {
    const auto transaction = begin();
    const int64_t snapshot_id = transaction->apply(std::move(what))->snapshot_id;
    transaction->commit();
    return snapshot_id;
  }
  int64_t append(std::vector<DataFile> files) const { return commit({.added_files = std::move(files)}); }

  /// Ten rows with ids from `low` to `high`.
  static DataFile data_in(const TableState& table, const std::string& name, const char* p = "a",
                          int64_t low = 0, int64_t high = 9) {
    DataFile file = {.path = formatted("{}/data/{}", table.metadata->location, name),
                     .partition = {p},
                     .record_count = 10,
                     .file_size_in_bytes = 100};
    const std::string lower = to_bytes(low, types::int64());
    const std::string upper = to_bytes(high, types::int64());
    file.stats.add(
        {.field_id = 1, .value_count = 10, .null_count = 0, .lower_bound = lower, .upper_bound = upper});
    local_file_io()->replace(file.path, "rows");
    return file;
  }
  DataFile data(const std::string& name, const char* p = "a", int64_t low = 0, int64_t high = 9) const {
    return data_in(load(), name, p, low, high);
  }
  DataFile equality_deletes(const std::string& name, const char* p = "a") const {
    DataFile file = data(name, p);
    file.content = FileContent::kEqualityDeletes;
    file.equality_ids = {1};
    return file;
  }
  /// A position delete file, or a vector in version 3.
  DataFile deletes_of(const DataFile& target, const std::string& name) const {
    DataFile file = data(name);
    file.content = FileContent::kPositionDeletes;
    file.partition = target.partition;
    file.record_count = 2;
    file.stats.clear();
    file.referenced_data_file = target.path;
    if (load().metadata->format_version >= 3) {
      file.format = FileFormat::kPuffin;
      file.content_offset = 4;
      file.content_size_in_bytes = 44;
    }
    return file;
  }

  static std::vector<ScanTask> tasks_of(const TableState& table, std::string_view ref = "main") {
    return plan_files(table, {.snapshot = table.metadata->snapshot_of_ref(ref), .stats_of = std::nullopt})
        .tasks;
  }
  static std::string name_of(const DataFile& file) { return std::string(file_name_of(file.path)); }
  static ScanTask task_in(const TableState& table, const std::string& name) {
    for (const ScanTask& task : tasks_of(table)) {
      if (name_of(task.file) == name) return task;
    }
    throw std::runtime_error("no file " + name);
  }
  DataFile stored(const std::string& name) const { return task_in(load(), name).file; }

  /// The live data files, each with its deletes, such as `A-d1-d2 B`.
  static std::string contents_of(const TableState& table, std::string_view ref = "main") {
    std::multiset<std::string> files;
    for (const ScanTask& task : tasks_of(table, ref)) {
      std::multiset<std::string> deletes;
      for (const auto& file : task.deletes) deletes.insert(name_of(*file));
      std::string text = name_of(task.file);
      for (const std::string& name : deletes) text += "-" + name;
      files.insert(text);
    }
    std::string text;
    for (const std::string& file : files) text += (text.empty() ? "" : " ") + file;
    return text;
  }
  std::string contents(std::string_view ref = "main") const { return contents_of(load(), ref); }

  Filter where(const Expression& filter) const { return bind_filter(filter, load().metadata->schema()); }

  /// The files in the table's folder that its metadata does not name, and those that it names in vain.
  Strings stray_or_missing_files() const {
    const TableState table = load();
    std::set<std::string> named = {table.metadata_location};
    for (const auto& entry : table.metadata->metadata_log) named.insert(entry.metadata_file);
    for (const auto& file : table.metadata->statistics) named.insert(file.path);
    for (const auto& snapshot : table.metadata->snapshots) {
      named.insert(snapshot->manifest_list);
      for (const ManifestFile& manifest : load_manifests(table, *snapshot)) {
        named.insert(manifest.path);
        for_each_entry(table, manifest, {}, [&](const auto& entry) { named.insert(entry.file.path); });
      }
    }
    Strings odd;
    for (const std::string& name : dir_.files()) {
      const bool is_ours =
          Location(table.metadata->location).contains(Location(dir_ / name)) && !name.ends_with(".text");
      if (named.erase(dir_ / name) == 0 && is_ours) odd.push_back(name);
    }
    odd.insert(odd.end(), named.begin(), named.end());
    return odd;
  }

  TempDir dir_;
  std::shared_ptr<table::Catalog> catalog_ = catalog::open({.warehouse = dir_.path()});
};

/// Runs on the SQL catalog and on the directory catalog.
class EitherCatalogFixture : public TableFixture, public testing::WithParamInterface<std::string> {
 protected:
  EitherCatalogFixture() { catalog_ = open(); }

  bool is_directory_catalog() const { return GetParam() == "dir"; }
  std::shared_ptr<table::Catalog> open(std::shared_ptr<FileIO> io = local_file_io()) const {
    return catalog::open(
        {.warehouse = dir_.path(), .uri = is_directory_catalog() ? "dir:" + dir_.path() : ""}, std::move(io));
  }
};

#define INSTANTIATE_FOR_EITHER_CATALOG(Suite)                      \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("sql", "dir"), \
                           [](const auto& info) { return info.param; })

}  // namespace bergy::test
