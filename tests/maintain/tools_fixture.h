// A table `t` of ids in a warehouse of its own, reached through the public headers alone.
#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <filesystem>

#include "bergy/bergy.h"
#include "support/errors.h"
#include "support/id_rows.h"
#include "support/temp_dir.h"

namespace bergy::test {

class ToolsFixture : public testing::Test {
 protected:
  void create(const Properties& properties = {}) {
    catalog_.create_table("t",
                          {.schema = {{{.name = "id", .type = types::int64()}}}, .properties = properties});
  }

  Table table() const { return catalog_.load_table("t"); }
  std::vector<int64_t> ids(const ScanOptions& options = {}) const { return ids_in(table(), options); }
  int64_t head() const { return table().current_snapshot().value().snapshot_id; }
  void append(const std::vector<int64_t>& ids) const { table().append(rows_of(ids)); }
  void tag(const std::string& name) const { table().manage_snapshots().create_tag(name, head()).commit(); }

  std::string file_with(int64_t id) const {
    return table().scan({.filter = col("id") == id}).plan_files().at(0).file.path;
  }

  /// A file such as a writer leaves behind when it dies.
  std::string leave_orphan(int number, std::chrono::days age) const {
    const std::string path = table().location() + "/data/0000" + std::to_string(number) +
                             "-0-5f0e3c1a-7b2d-4e8f-9a6c-1d2e3f4a5b6c.parquet";
    write_file(path, "rows");
    std::filesystem::last_write_time(path, std::filesystem::file_time_type::clock::now() - age);
    return path;
  }

  TempDir folder_;
  Catalog catalog_ = open_catalog({.warehouse = folder_.path()});
};

}  // namespace bergy::test
