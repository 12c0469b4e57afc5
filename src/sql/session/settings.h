// Holds a session's settings for audits, overwrites and idempotency keys, and applies them to writes.
#pragma once

#include <optional>
#include <string>

#include "bergy/engine/table_state.h"
#include "bergy/row_changes.h"
#include "sql/dialect/dialect.h"
#include "sql/session/keyed_steps.h"

namespace bergy::sql {

inline constexpr std::string_view kRunForeignViews = "run_foreign_views";

/// What SET changes about a session's reads and writes of Iceberg tables.
class Settings {
 public:
  /// True also of Spark's other settings, which `set` refuses by name. `name` is in lower case.
  static bool is_ours(const std::string& name);
  /// No value resets it. Throws InvalidInputError or UnsupportedError.
  void set(const std::string& typed_name, const std::optional<std::string>& value);

  bool overwrites_dynamically() const { return dynamic_overwrite_; }
  Dialect dialect() const { return dialect_; }
  bool runs_foreign_views() const { return runs_foreign_views_; }
  /// The audit branch, if one is set and the table has it; otherwise empty.
  std::string branch_to_read(const TableState& table) const;
  /// For one statement's write to `table`. `branch` is the one that the statement names, if any.
  WriteOptions write_options(const TableState& table, const std::string& branch,
                             const std::string& statement);

  KeyedSteps& keyed_steps() { return keyed_steps_; }

 private:
  void stage_for_audit(const TableState& table, WriteOptions& options) const;

  bool dynamic_overwrite_ = false;
  bool runs_foreign_views_ = false;
  Dialect dialect_ = Dialect::kBergy;
  std::string wap_branch_;
  std::string wap_id_;
  Properties snapshot_properties_;
  KeyedSteps keyed_steps_;
};

}  // namespace bergy::sql
