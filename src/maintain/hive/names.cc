#include "maintain/hive/names.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/formatted.h"
#include "base/text.h"
#include "format/types/mapped_names.h"
#include "table/commit/updates/metadata_update.h"
#include "table/properties.h"
#include "table/scan/manifests.h"

namespace bergy::maintain {
namespace {

using data::FileColumn;

bool has_ids(const FileColumn& parent) {
  return std::ranges::any_of(parent.children,
                             [](const FileColumn& column) { return column.stored_id.has_value(); });
}

const MappedField* entry_with_id(const NameMapping& mapping, std::optional<int32_t> field_id) {
  const auto entry = std::ranges::find(mapping, field_id, &MappedField::field_id);
  return field_id && entry != mapping.end() ? &*entry : nullptr;
}

/// Removes from `unused` the names by which the columns below `parent` are found.
void strike_used_names(const FileColumn& parent, const NameMapping& mapping, MappedNames& unused) {
  for (size_t i = 0; i < parent.children.size(); ++i) {
    const FileColumn& column = parent.children[i];
    const MappedField* entry = nullptr;
    if (parent.kind != FileColumn::Kind::kStruct) {
      const char* name = i == 0 ? "key" : "value";
      entry = find_mapped_field(mapping, parent.kind == FileColumn::Kind::kList ? "element" : name);
    } else if (has_ids(parent)) {
      entry = entry_with_id(mapping, column.stored_id);
    } else {
      entry = find_mapped_field(mapping, column.name);
      if (entry != nullptr && entry->field_id) unused.erase({*entry->field_id, column.name});
    }
    if (entry != nullptr) strike_used_names(column, entry->fields, unused);
  }
}

/// The data and equality delete files of all snapshots.
std::vector<DataFile> files_with_columns(const TableState& table) {
  std::vector<ManifestFile> manifests;
  table::for_each_manifest(table, [&](const ManifestFile& manifest) { manifests.push_back(manifest); });
  std::set<std::string> seen;
  std::vector<DataFile> files;
  for (ManifestEntry& entry : table::live_entries(table, manifests, {std::vector<int32_t>()})) {
    if (entry.file.content != FileContent::kPositionDeletes && seen.insert(entry.file.path).second)
      files.push_back(std::move(entry.file));
  }
  return files;
}

/// Those of `names` by which no file of the table is read.
MappedNames unused_names(const Job& job, const TableState& table, const NameMapping& mapping,
                         MappedNames names) {
  if (names.empty()) return names;
  const std::vector<DataFile> files = files_with_columns(table);
  const ScanContext context(table);
  std::mutex mutex;
  for_each_in_stage(job, table, "reading the table's footers", files.size(), [&](size_t i) {
    std::unique_lock lock(mutex);
    if (names.empty()) return;
    lock.unlock();
    try {
      const auto reader = data::open_reader(context, files[i]);
      lock.lock();
      strike_used_names(reader->root(), mapping, names);
    } catch (...) {
      data::rethrow_for_file(files[i], *table.metadata);
    }
  });
  return names;
}

/// The id under which a struct's member is read. Every reader trusts a file's own ids over its names.
std::optional<int32_t> checked_member_id(const FileColumn& column, bool file_has_ids,
                                         const std::vector<Field>& fields, const NameMapping& mapping) {
  const auto named = std::ranges::find(fields, column.name, &Field::name);
  const MappedField* mapped = find_mapped_field(mapping, column.name);
  const std::optional<int32_t> mapped_id = mapped != nullptr ? mapped->field_id : std::nullopt;
  // A name that the table no longer has still means the column that had it.
  const std::optional<int32_t> meant = named != fields.end() ? named->id : mapped_id;
  if (file_has_ids && !column.stored_id && meant) {
    throw InvalidInputError(
        formatted("its column {} has no field id while others have, and would read as NULL", column.name));
  }
  if (!file_has_ids && meant != mapped_id) {
    throw InvalidInputError(formatted(
        "it has no field ids, and in the table's older files the name {} means another column, which was "
        "dropped or renamed. Copy its rows with bergy load or INSERT; or first rewrite those files and "
        "expire "
        "their snapshots",
        column.name));
  }
  const auto differs_in_case = [&](const Field& field) {
    return equals_ignoring_case(field.name, column.name);
  };
  const bool is_read = std::ranges::find(fields, meant, &Field::id) != fields.end();
  if (!is_read && std::ranges::any_of(fields, differs_in_case)) {
    throw InvalidInputError(formatted(
        "its column {} is spelt in another letter case in the table, and would read as NULL", column.name));
  }
  return meant;
}

void check_children(const FileColumn& parent, const std::vector<Field>& fields, const NameMapping& mapping) {
  const bool is_struct = parent.kind == FileColumn::Kind::kStruct;
  const bool file_has_ids = has_ids(parent);
  std::map<int32_t, const FileColumn*> read_as;
  for (size_t i = 0; i < parent.children.size() && (is_struct || i < fields.size()); ++i) {
    const FileColumn& column = parent.children[i];
    const std::optional<int32_t> id =
        is_struct ? checked_member_id(column, file_has_ids, fields, mapping) : fields[i].id;
    if (column.stored_id && column.stored_id != id) {
      throw InvalidInputError(formatted("its column {} has the field id {}, which is not the table's",
                                        column.name, *column.stored_id));
    }
    const auto field = std::ranges::find(fields, id, &Field::id);
    if (field == fields.end()) continue;
    if (const auto [other, is_new] = read_as.emplace(field->id, &column); !is_new) {
      throw InvalidInputError(formatted("its columns {} and {} both mean the table's {}", other->second->name,
                                        column.name, field->name));
    }
    const MappedField* entry = entry_with_id(mapping, id);
    if (field->type.is_nested() && entry != nullptr)
      check_children(column, field->type.fields(), entry->fields);
  }
}

}  // namespace

void stage_name_mapping(const Job& job, table::Transaction& transaction) {
  const TableState table = transaction.state();
  const std::vector<Field>& columns = table.metadata->schema().fields;
  const auto before = find_property(table.metadata->properties, kNameMappingProperty);
  NameMapping mapping = before ? parse_name_mapping(*before) : NameMapping();
  const std::string unchanged = to_json(mapping);
  remove_names(mapping, unused_names(job, table, mapping, contested_names(mapping, columns)));
  extend_mapping(mapping, columns);
  const std::string after = to_json(mapping);
  if (after == unchanged) return;
  transaction.edit("the import", [before, after](const TableState& newest) {
    const auto now = find_property(newest.metadata->properties, kNameMappingProperty);
    if (now != before && now != after)
      throw ConflictError("another writer changed the table's name mapping meanwhile");
    return table::MetadataUpdates{table::update::SetProperties{{{std::string(kNameMappingProperty), after}}}};
  });
}

void check_names_and_ids(const FileColumn& root, const Schema& schema, const NameMapping& mapping) {
  check_children(root, schema.fields, mapping);
}

}  // namespace bergy::maintain
