#include "table/evolve/spec_editor.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/schemas.h"

namespace bergy::table {
namespace {

bool is_void(const PartitionField& field) { return field.transform.kind == TransformKind::kVoid; }

bool has_same_term(const PartitionField& left, const PartitionField& right) {
  return left.source_id == right.source_id && left.transform == right.transform;
}

}  // namespace

SpecEditor::SpecEditor(const TableMetadata& metadata, const Schema& schema)
    : metadata_(metadata), schema_(schema), last_id_(metadata.last_partition_id) {
  if (!metadata.specs.empty()) fields_ = metadata.spec().fields;
}

void SpecEditor::add(const PartitionTerm& term) {
  PartitionField field = bind_partition_term(term, schema_);
  const PartitionField* earlier = is_void(field) ? nullptr : earlier_field_like(field);
  const auto slot = earlier != nullptr
                        ? std::ranges::find(fields_, earlier->field_id, &PartitionField::field_id)
                        : fields_.end();
  const bool is_there = slot != fields_.end() && !is_void(*slot);
  // In version 1 fields are only added at the end, unless this very edit has removed the field.
  const auto was_in_use = [&] { return std::ranges::count(metadata_.spec().fields, *earlier) > 0; };
  const bool reuses_id = earlier != nullptr && !is_there && (metadata_.format_version > 1 || was_in_use());
  if (term.name.empty() && !is_definition_) {
    // Java names a field that is added later by its width too, so that several widths can stand together.
    if (field.transform.kind == TransformKind::kBucket || field.transform.kind == TransformKind::kTruncate)
      field.name += formatted("_{}", field.transform.parameter);
    if (reuses_id) field.name = earlier->name;
  }
  field.field_id = reuses_id ? earlier->field_id : ++last_id_;
  free_name(field.name);
  if (reuses_id && slot != fields_.end()) {
    *slot = std::move(field);
  } else {
    fields_.push_back(std::move(field));
  }
}

const PartitionField* SpecEditor::earlier_field_like(const PartitionField& field) const {
  for (auto spec = metadata_.specs.rbegin(); spec != metadata_.specs.rend(); ++spec) {
    for (const PartitionField& earlier : spec->fields) {
      if (has_same_term(earlier, field)) return &earlier;
    }
  }
  return nullptr;
}

/// A void field only holds a dropped field's place, and gives way.
void SpecEditor::free_name(const std::string& name) {
  for (PartitionField& field : fields_) {
    if (is_void(field) && field.name == name) field.name += formatted("_{}", field.field_id);
  }
}

SpecEditor::Position SpecEditor::find(const std::string& name) {
  auto found = std::ranges::find(fields_, name, &PartitionField::name);
  if (found != fields_.end()) return found;
  found = std::ranges::find_if(
      fields_, [&](const PartitionField& field) { return equals_ignoring_case(field.name, name); });
  if (found != fields_.end()) return found;
  const Field* column = schema_.find(name);
  const auto uses_column = [&](const PartitionField& field) {
    return column != nullptr && field.source_id == column->id && !is_void(field);
  };
  if (std::ranges::count_if(fields_, uses_column) != 1) throw_no_such_field(name);
  return std::ranges::find_if(fields_, uses_column);
}

void SpecEditor::remove(const std::string& name) {
  const auto field = find(name);
  if (is_void(*field) && metadata_.format_version == 1) throw_no_such_field(name);
  remove_at(field);
}

void SpecEditor::remove(const PartitionTerm& term) {
  const Field* column = schema_.find(term.column);
  const auto field = std::ranges::find_if(fields_, [&](const PartitionField& other) {
    return column != nullptr && has_same_term(other, {.source_id = column->id, .transform = term.transform});
  });
  if (field != fields_.end()) {
    remove_at(field);
  } else if (term.transform.kind == TransformKind::kIdentity) {
    remove(term.column);
  } else {
    throw_no_such_field(describe_transform(term.transform, term.column));
  }
}

void SpecEditor::remove_all() {
  is_definition_ = true;
  for (auto i = std::ssize(fields_); i > 0; --i) remove_at(fields_.begin() + (i - 1));
}

void SpecEditor::remove_at(Position field) {
  if (metadata_.format_version == 1) {
    field->transform = {.kind = TransformKind::kVoid};
  } else {
    fields_.erase(field);
  }
}

void SpecEditor::rename(const std::string& name, const std::string& new_name) {
  if (new_name.empty()) throw InvalidInputError("a partition field needs a name");
  const auto field = find(name);
  free_name(new_name);
  field->name = new_name;
}

PartitionSpec SpecEditor::finish() const {
  PartitionSpec spec = {.fields = fields_};
  validate_spec(spec, schema_);
  return spec;
}

void SpecEditor::throw_no_such_field(const std::string& wanted) const {
  std::vector<std::string> terms;
  for (const PartitionField& field : fields_) {
    if (is_void(field)) continue;
    const std::string term = describe_transform(field.transform, full_name(schema_, field.source_id));
    terms.push_back(term == field.name ? term : formatted("{} as {}", term, field.name));
  }
  throw InvalidInputError(
      formatted("{} names no single partition field: the table is {}", wanted,
                terms.empty() ? "not partitioned" : "partitioned by " + join(terms, ", ")));
}

}  // namespace bergy::table
