#include "sync/postgres/tables/alteration.h"

#include "bergy/spec/schemas.h"

namespace bergy::syncing::postgres {
namespace {

const Type& values_of(const Type& type) {
  return type.kind() == TypeKind::kList ? type.fields()[0].type : type;
}

class AlterationPlanner {
 public:
  AlterationPlanner(const Identifier& target, const Schema& stored, const SourceTable* before,
                    const SourceTable& now)
      : target_(target), before_(before), now_(now), result_{.schema = stored} {}

  Alteration plan() && {
    if (before_ != nullptr) {
      if (before_->key != now_.key || before_->oid != now_.oid) forget_key();
      drop_and_rename();
    }
    for (const Column& column : now_.columns) {
      const Field* field = find(column.name);
      const bool is_inherited =
          before_ != nullptr && std::ranges::any_of(before_->columns, [&](const Column& earlier) {
            return successor_of(earlier) == &column;
          });
      result_.has_foreign_values |= is_inherited != (field != nullptr);
      field == nullptr ? add(column) : fit(column);
    }
    if (!steps_.empty()) {
      result_.apply = [steps = std::move(steps_)](UpdateSchema& update) {
        for (const auto& step : steps) step(update);
      };
    }
    return std::move(result_);
  }

 private:
  /// Letter case counts, as in PostgreSQL.
  Field* find(const std::string& name) {
    const auto found = std::ranges::find(result_.schema.fields, name, &Field::name);
    return found == result_.schema.fields.end() ? nullptr : &*found;
  }

  const Column* successor_of(const Column& earlier) const {
    if (before_->oid == now_.oid) return now_.find_column(earlier.number);
    const auto found = std::ranges::find(now_.columns, earlier.name, &Column::name);
    return found == now_.columns.end() ? nullptr : &*found;
  }

  void forget_key() {
    const bool is_kept = before_->oid != now_.oid && before_->key_names() == now_.key_names();
    if (!is_kept) steps_.emplace_back([](UpdateSchema& update) { update.set_identifier_fields({}); });
  }

  void drop_and_rename() {
    std::vector<std::pair<std::string, std::string>> second_halves;
    for (const Column& earlier : before_->columns) {
      const Column* column = successor_of(earlier);
      if (find(earlier.name) == nullptr || (column != nullptr && column->name == earlier.name)) continue;
      if (column == nullptr) {
        std::erase_if(result_.schema.fields, [&](const Field& field) { return field.name == earlier.name; });
        steps_.emplace_back([name = earlier.name](UpdateSchema& update) { update.delete_column(name); });
      } else {
        // Columns may have swapped their names.
        second_halves.emplace_back(formatted("__renamed_{}", earlier.number), column->name);
        rename(earlier.name, second_halves.back().first);
      }
    }
    for (const auto& [from, to] : second_halves) rename(from, to);
  }

  void rename(const std::string& from, const std::string& to) {
    find(from)->name = to;
    steps_.emplace_back([from, to](UpdateSchema& update) { update.rename_column(from, to); });
  }

  void add(const Column& column) {
    const Field field{.name = column.name, .type = column.type.iceberg_type()};
    result_.schema.fields.push_back(field);
    steps_.emplace_back([field](UpdateSchema& update) { update.add_field("", field); });
  }

  void fit(const Column& column) {
    Field& field = *find(column.name);
    if (field.required && !now_.is_in_key(column.number)) {
      field.required = false;
      steps_.emplace_back([name = field.name](UpdateSchema& update) { update.make_column_optional(name); });
    }
    const Type wanted = column.type.iceberg_type();
    if ((field.type.kind() == TypeKind::kList) != column.type.is_array) refuse(field, wanted);
    // A column that has been narrowed stays wide.
    if (can_promote(values_of(wanted), values_of(field.type), 2)) return;
    if (!can_promote(values_of(field.type), values_of(wanted), 2)) refuse(field, wanted);
    steps_.emplace_back(
        [path = field.name + (column.type.is_array ? ".element" : ""),
         type = values_of(wanted)](UpdateSchema& update) { update.update_column_type(path, type); });
    field.type = wanted;
  }

  [[noreturn]] void refuse(const Field& field, const Type& wanted) const {
    throw UnsupportedError(formatted(
        "cannot sync {}: its column '{}' needs the type {}, and Iceberg cannot change {} to that. Drop that "
        "column of {}, or the whole table, and the sync copies the rows again",
        now_.name.to_string(), field.name, wanted.to_string(), field.type.to_string(), target_.to_string()));
  }

  const Identifier& target_;
  const SourceTable* before_;
  const SourceTable& now_;
  Alteration result_;
  std::vector<std::function<void(UpdateSchema&)>> steps_;
};

}  // namespace

TableDefinition definition_of(const SourceTable& table) {
  TableDefinition definition;
  int32_t last_id = 0;
  for (const Column& column : table.columns) {
    const bool is_key = table.is_in_key(column.number);
    definition.schema.fields.push_back(
        {.name = column.name, .type = column.type.iceberg_type(), .required = is_key});
  }
  definition.schema = assign_fresh_ids(definition.schema, last_id);
  for (const Field& field : definition.schema.fields) {
    if (field.required) definition.schema.identifier_field_ids.push_back(field.id);
  }
  return definition;
}

Alteration plan_alteration(const Identifier& target, const Schema& stored, const SourceTable* before,
                           const SourceTable& now) {
  return AlterationPlanner(target, stored, before, now).plan();
}

}  // namespace bergy::syncing::postgres
