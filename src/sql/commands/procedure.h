// Says what a procedure for CALL consists of, and gives it its arguments by name.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sql/commands/commands.h"

namespace bergy::sql {

/// A call's arguments by name. One that was left out is NULL.
class Arguments {
 public:
  /// `catalog` is empty for the current one.
  Arguments(Context& context, std::string catalog) : context_(context), catalog_(std::move(catalog)) {}

  const Value& operator[](const std::string& name) const {
    static const Value kNull;
    const auto found = values_.find(name);
    return found == values_.end() ? kNull : found->second;
  }
  /// False if it was there already.
  bool add(const std::string& name, Value value) { return values_.emplace(name, std::move(value)).second; }

  Context& context() const { return context_; }
  Identifier table() const {
    Name name = parse_name((*this)["table"].as_bytes());
    const bool names_catalog = name.size() > 1 && context_.workspace.catalogs().named(name[0]) == catalog_;
    if (!catalog_.empty() && !names_catalog) name.insert(name.begin(), catalog_);
    return context_.workspace.table_named(std::move(name));
  }
  TableState state() const { return context_.workspace.state_of(table()); }
  ManageSnapshots snapshots() const { return context_.workspace.change(table()).manage_snapshots(); }

  /// NULL if there is no such branch or tag.
  Value head(std::string_view ref = kMainBranch) const {
    const TableState table = state();
    const Snapshot* snapshot = table.metadata->snapshot_of_ref(ref);
    return snapshot == nullptr ? Value() : Value(snapshot->snapshot_id);
  }

 private:
  Context& context_;
  std::string catalog_;
  std::map<std::string, Value> values_;
};

using Rows = std::vector<std::vector<Value>>;

struct Procedure {
  std::string name;
  std::vector<Field> parameters;
  std::vector<Field> result;
  Rows (*run)(const Arguments& arguments);
};

std::vector<Procedure> maintenance_procedures();
/// Makes a temporary view over `iceberg_changes`, and gives its name.
Rows create_changelog_view(const Arguments& arguments);

namespace parameters {

inline Field field(const char* name, const Type& type) { return {.name = name, .type = type}; }
inline Field text(const char* name) { return field(name, types::string()); }
inline Field number(const char* name) { return field(name, types::int64()); }
inline Field required(Field parameter) {
  parameter.required = true;
  return parameter;
}

}  // namespace parameters

}  // namespace bergy::sql
