// ALTER COLUMN ... TYPE ... USING: a query reads the table with the new values, and its rows replace the old
// ones in the commit that changes the schema.

#include "api/access.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/engine/schemas.h"
#include "bergy/error.h"
#include "rows/feed/feed_memory.h"
#include "rows/write/append.h"
#include "rows/write/table_writer.h"
#include "sql/commands/definitions.h"
#include "sql/commands/write_target.h"
#include "sql/dialect/parser.h"
#include "table/evolve/required_values.h"

namespace bergy::sql {
namespace {

/// SQL for `fields`, which are the members of the struct `parent` or else the columns, with `value` in the
/// place that `path` leads to.
std::string values_with(const std::vector<Field>& fields, const std::string& parent,
                        std::span<const Field* const> path, const std::string& value) {
  std::vector<std::string> values;
  for (const Field& field : fields) {
    std::string sql = parent.empty() ? quote_name(field.name)
                                     : formatted("struct_extract({}, {})", parent, quote_string(field.name));
    if (field.id == path.back()->id) {
      sql = formatted("({})", value);
    } else if (field.id == path.front()->id) {
      sql = formatted("CASE WHEN {} IS NOT NULL THEN row({}) END", sql,
                      values_with(field.type.fields(), sql, path.subspan(1), value));
    }
    values.push_back(std::move(sql));
  }
  return join(values, ", ");
}

/// Iceberg cannot give a field another type, so a new field takes its place, and all that named the old one.
class FieldReplacement {
 public:
  FieldReplacement(Transaction& transaction, const Field& field)
      : transaction_(transaction),
        before_(state_of(transaction).metadata),
        field_(field),
        path_(full_name(before_->schema(), field.id)) {
    const std::string refusal = formatted("cannot give '{}' another type", path_);
    if (!field.write_default.is_null())
      throw InvalidInputError(refusal + ": it has a default; drop that first");
    // Version 1 keeps a dropped partition field in the spec, and Spark cannot write once its column is gone.
    for (const PartitionField& partition : before_->spec().fields) {
      if (before_->format_version == 1 && is_within(full_name(before_->schema(), partition.source_id)))
        throw InvalidInputError(refusal + ": for a partition column, that needs format version 2");
    }
    // As a step, so that it also sees a branch that is made meanwhile.
    api::internal(transaction).edit("the new type of " + path_, [refusal](const TableState& table) {
      for (const auto& [name, ref] : table.metadata->refs) {
        if (!ref.is_tag && name != kMainBranch)
          throw InvalidInputError(
              formatted("{}: it would be NULL on the branch {}; publish or drop that first", refusal, name));
      }
      return table::MetadataUpdates();
    });
  }

  void before_rows(const Type& type) {
    const TableDefinition definition = definition_of(*before_);
    const bool is_in_spec = std::ranges::any_of(definition.partition_by,
                                                [&](const auto& term) { return is_within(term.column); });
    const bool is_in_order =
        std::ranges::any_of(definition.sort_by, [&](const auto& term) { return is_within(term.column); });
    if (is_in_spec) {
      UpdateSpec spec = transaction_.update_spec();
      for (const PartitionField& partition : before_->spec().fields) {
        if (partition.transform.kind != TransformKind::kVoid &&
            is_within(full_name(before_->schema(), partition.source_id)))
          spec.remove_field(partition.name);
      }
      spec.commit();
    }
    if (is_in_order) transaction_.replace_sort_order({});
    replace_field(type);
    if (is_in_order) transaction_.replace_sort_order(definition.sort_by);
    if (is_in_spec) {
      UpdateSpec spec = transaction_.update_spec();
      for (const PartitionTerm& term : definition.partition_by) {
        if (is_within(term.column)) spec.add_field(term);
      }
      spec.commit();
    }
    // Dropping a column takes its own properties along.
    Properties properties = before_->properties;
    std::erase_if(properties, [&](const auto& entry) { return now().properties.contains(entry.first); });
    const auto earlier = before_->properties.find(table::kRewrittenFieldsProperty);
    properties[std::string(table::kRewrittenFieldsProperty)] =
        (earlier == before_->properties.end() ? "" : earlier->second + ",") + std::to_string(field_.id);
    transaction_.set_properties(properties);
  }

  /// A column can be required only once the rows have it.
  void after_rows() {
    if (!field_.required) return;
    std::vector<std::string> keys;
    for (const int32_t id : before_->schema().identifier_field_ids)
      keys.push_back(full_name(before_->schema(), id));
    transaction_.update_schema().require_column(path_).set_identifier_fields(keys).commit();
  }

 private:
  const TableMetadata& now() const { return *state_of(transaction_).metadata; }
  bool is_within(const std::string& column) const {
    return column == path_ || column.starts_with(path_ + ".");
  }

  void replace_field(const Type& type) {
    const std::string prefix = path_.substr(0, path_.size() - field_.name.size());
    const std::string draft = formatted("__new_{}", field_.id);
    std::vector<std::string> keys;
    for (const int32_t id : before_->schema().identifier_field_ids) {
      if (std::string key = full_name(before_->schema(), id); !is_within(key)) keys.push_back(std::move(key));
    }
    transaction_.update_schema()
        .set_identifier_fields(keys)
        .add_field(prefix.empty() ? "" : prefix.substr(0, prefix.size() - 1),
                   {.name = draft, .type = type, .doc = field_.doc})
        .move_after(prefix + draft, path_)
        .delete_column(path_)
        .rename_column(prefix + draft, field_.name)
        .commit();
  }

  Transaction& transaction_;
  std::shared_ptr<const TableMetadata> before_;
  Field field_;
  std::string path_;
};

/// What the table remembers of a feed does not hold for new values of its key or its order.
WriteOptions options_for_rewrite(const WriteTarget& target, const Field& field) {
  WriteOptions options = target.options();
  const std::vector<ProgressValue> values = rows::FeedMemory::note_rewrite(target.table(), field.id);
  if (values.empty()) return options;
  ProgressChange change = options.progress ? *options.progress : ProgressChange();
  change.values.insert(change.values.end(), values.begin(), values.end());
  options.progress = std::make_shared<ProgressChange>(std::move(change));
  return options;
}

}  // namespace

Outcome run(Context& context, const RewriteColumn& rewrite) {
  const Identifier name = context.workspace.table_named(rewrite.table);
  if (rewrite.if_exists && !context.workspace.table_exists(name)) return {};
  Transaction& transaction = context.workspace.change(name);
  const WriteTarget target(context, transaction);
  if (target.already_applied()) return target.report({.already_applied = true}, WriteKind::kOverwrite);
  if (!target.options().wap_id.empty() || !target.options().branch.empty())
    throw UnsupportedError("a change of a column's type cannot be staged for audit");

  const std::string column = column_path(rewrite.column);
  const Field& field = require_field(target.schema(), column);
  const std::vector<const Field*> path = path_to_field(target.schema().fields, field.id);
  for (const Field* parent : std::span(path).first(path.size() - 1)) {
    if (parent->type.kind() != TypeKind::kStruct) {
      throw UnsupportedError(formatted("'{}' lies in a list or a map; give '{}' its new type as a whole",
                                       column, full_name(target.schema(), parent->id)));
    }
  }
  const bool keeps_field = field.type.is_primitive() &&
                           (field.type == rewrite.type ||
                            can_promote(field.type, rewrite.type, target.table().metadata->format_version));
  const WriteOptions options = options_for_rewrite(target, field);
  std::optional<FieldReplacement> replacement;
  if (!keeps_field) replacement.emplace(transaction, field);

  // The schema changes only once the query is planned, so the query reads the old column.
  std::optional<rows::TableWriter> writer;
  const auto open = [&](const QueryShape&) {
    replacement ? replacement->before_rows(rewrite.type)
                : transaction.update_schema().update_column_type(column, rewrite.type).commit();
    writer.emplace(target.transaction().state(), target.options());
    return target.transaction().state().metadata->schema().fields;
  };
  const std::string value = context.engine.translate(rewrite.value);
  const std::string values = values_with(target.schema().fields, "", path, value);
  // A WHERE clause refuses the aggregates and `unnest`, with which the query would not give a row for each.
  context.engine.exact_filter(
      formatted("SELECT 1 FROM {} AS {} WHERE ({}) IS NULL", target.sql(), quote_name(name.name), value));
  context.engine.write_to(
      {open, [&](const std::shared_ptr<arrow::RecordBatch>& batch) { writer->write(batch); }},
      formatted("SELECT {} FROM {} AS {}", values, target.sql(), quote_name(name.name)));
  const WriteResult result = rows::overwrite(target.transaction(), {}, writer.value().finish(), options);
  if (replacement) replacement->after_rows();
  return {
      formatted("altered table {}, and rewrote {}", name.to_string(), count_of(result.rows_inserted, "row")),
      std::nullopt, result.rows_inserted};
}

}  // namespace bergy::sql
