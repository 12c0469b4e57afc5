#include "bergy/engine/column_rewrite.h"

#include <algorithm>

#include "api/access.h"
#include "base/formatted.h"
#include "bergy/engine/writing.h"
#include "bergy/spec/schemas.h"
#include "rows/feed/feed_memory.h"
#include "table/evolve/required_values.h"

namespace bergy {

ColumnRewrite::ColumnRewrite(Transaction& transaction, const std::string& column, Type type,
                             WriteOptions options)
    : transaction_(transaction),
      before_(state_of(transaction).metadata),
      field_(require_field(before_->schema(), column)),
      path_(full_name(before_->schema(), field_.id)),
      type_(std::move(type)),
      options_(std::move(options)),
      keeps_field_(field_.type.is_primitive() &&
                   (field_.type == type_ || can_promote(field_.type, type_, before_->format_version))) {
  if (!options_.wap_id.empty() || !options_.branch.empty())
    throw UnsupportedError("a change of a column's type cannot be staged for audit");
  for (const Field* parent : path_to_field(before_->schema().fields, field_.id)) {
    if (parent->id == field_.id || parent->type.kind() == TypeKind::kStruct) continue;
    throw UnsupportedError(formatted("'{}' lies in a list or a map; give '{}' its new type as a whole",
                                     column, full_name(before_->schema(), parent->id)));
  }

  // What the table remembers of a feed does not hold for new values of its key or its order.
  if (const auto values = rows::FeedMemory::note_rewrite(state_of(transaction), field_.id); !values.empty()) {
    ProgressChange change = options_.progress ? *options_.progress : ProgressChange();
    change.values.insert(change.values.end(), values.begin(), values.end());
    options_.progress = std::make_shared<ProgressChange>(std::move(change));
  }
  if (keeps_field_) return;

  const std::string refusal = formatted("cannot give '{}' another type", path_);
  if (!field_.write_default.is_null())
    throw InvalidInputError(refusal + ": it has a default; drop that first");
  // Version 1 keeps a dropped partition field in the spec, and Spark cannot write once its column is gone.
  for (const PartitionField& partition : before_->spec().fields) {
    if (before_->format_version == 1 && is_in_column(full_name(before_->schema(), partition.source_id)))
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

void ColumnRewrite::change_schema() {
  if (keeps_field_) return transaction_.update_schema().update_column_type(path_, type_).commit();

  // The partitioning and the sort order let go of the old field, and then take the new one.
  const TableDefinition definition = definition_of(*before_);
  const auto uses_column = [&](const auto& term) { return is_in_column(term.column); };
  const bool is_in_spec = std::ranges::any_of(definition.partition_by, uses_column);
  const bool is_in_order = std::ranges::any_of(definition.sort_by, uses_column);
  if (is_in_spec) {
    UpdateSpec spec = transaction_.update_spec();
    for (const PartitionField& partition : before_->spec().fields) {
      if (partition.transform.kind != TransformKind::kVoid &&
          is_in_column(full_name(before_->schema(), partition.source_id)))
        spec.remove_field(partition.name);
    }
    spec.commit();
  }
  if (is_in_order) transaction_.replace_sort_order({});
  replace_field();
  if (is_in_order) transaction_.replace_sort_order(definition.sort_by);
  if (is_in_spec) {
    UpdateSpec spec = transaction_.update_spec();
    for (const PartitionTerm& term : definition.partition_by) {
      if (uses_column(term)) spec.add_field(term);
    }
    spec.commit();
  }

  // Dropping a column takes its own properties along.
  Properties properties = before_->properties;
  const Properties& kept = state_of(transaction_).metadata->properties;
  std::erase_if(properties, [&](const auto& entry) { return kept.contains(entry.first); });
  const auto earlier = before_->properties.find(table::kRewrittenFieldsProperty);
  properties[std::string(table::kRewrittenFieldsProperty)] =
      (earlier == before_->properties.end() ? "" : earlier->second + ",") + std::to_string(field_.id);
  transaction_.set_properties(properties);
}

WriteResult ColumnRewrite::finish(WrittenFiles written) {
  const WriteResult result = overwrite_with_files(transaction_, std::move(written), {}, options_);
  if (keeps_field_ || !field_.required) return result;
  // A column can be required only once the rows have it.
  std::vector<std::string> keys;
  for (const int32_t id : before_->schema().identifier_field_ids)
    keys.push_back(full_name(before_->schema(), id));
  transaction_.update_schema().require_column(path_).set_identifier_fields(keys).commit();
  return result;
}

void ColumnRewrite::replace_field() {
  const std::string prefix = path_.substr(0, path_.size() - field_.name.size());
  const std::string draft = formatted("__new_{}", field_.id);
  std::vector<std::string> keys;
  for (const int32_t id : before_->schema().identifier_field_ids) {
    if (std::string key = full_name(before_->schema(), id); !is_in_column(key))
      keys.push_back(std::move(key));
  }
  transaction_.update_schema()
      .set_identifier_fields(keys)
      .add_field(prefix.empty() ? "" : prefix.substr(0, prefix.size() - 1),
                 {.name = draft, .type = type_, .doc = field_.doc})
      .move_after(prefix + draft, path_)
      .delete_column(path_)
      .rename_column(prefix + draft, field_.name)
      .commit();
}

bool ColumnRewrite::is_in_column(const std::string& path) const {
  return path == path_ || path.starts_with(path_ + ".");
}

}  // namespace bergy
