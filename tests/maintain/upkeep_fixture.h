// A table whose files and metadata a test can shape as no public call would.
#pragma once

#include "maintain/job.h"
#include "rows/write/row_changes.h"
#include "support/plain_files.h"
#include "support/write_fixture.h"
#include "table/evolve/layout.h"
#include "table/evolve/refs.h"

namespace bergy::maintain {

class Upkeep : public test::WriteFixture {
 protected:
  void create_ids(const Properties& properties = {}) {
    create({.schema = {{{.name = "id", .type = types::int64()}}}, .properties = properties});
  }

  Job job() const { return {catalog_, "t"}; }
  static Job job_in(const test::TempDir& folder) {
    return {catalog::open({.uri = "dir:" + folder.path()}), "t"};
  }

  void borrow(const DataFile& file) const {
    const auto transaction = begin();
    transaction->apply({.added_files = {file}, .owns_added_files = false});
    transaction->commit();
  }

  /// Tags the current snapshot as `early`, and then changes the schema.
  void tag_and_evolve(const std::function<void(table::SchemaEditor&)>& edit) const {
    const auto tagging = begin();
    table::create_ref(*tagging, {table::RefKind::kTag, "early"});
    tagging->commit();
    const auto evolving = begin();
    table::update_schema(*evolving, edit);
    evolving->commit();
  }

  void remove(const std::string& filter) const {
    commit(
        [&](table::Transaction& transaction) { return rows::delete_where(transaction, where(filter), {}); });
  }

  test::TempDir elsewhere_;
};

}  // namespace bergy::maintain
