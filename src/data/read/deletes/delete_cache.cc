#include "data/read/deletes/delete_cache.h"

#include <arrow/api.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/formatted.h"
#include "bergy/arrow/values.h"
#include "bergy/error.h"
#include "bergy/spec/manifests.h"
#include "bergy/spec/schemas.h"
#include "data/read/columns/column_selection.h"
#include "data/read/file_rows.h"
#include "format/encryption/file_key.h"

namespace bergy::data {
namespace {

using PositionsByFile = std::unordered_map<std::string, PositionSet>;

void add_positions(PositionSet& set, const int64_t* positions, int64_t count) {
  set.addMany(count, reinterpret_cast<const uint64_t*>(positions));
}

PositionsByFile read_position_deletes(const ScanContext& context, const DataFile& deletes) {
  // The paths are most of the work, and a file that is for one data file says so in its manifest.
  const std::string only_file(referenced_data_file(deletes));
  Schema schema;
  if (only_file.empty())
    schema.fields.push_back({field_ids::kDeleteFilePath, "file_path", types::string(), true});
  schema.fields.push_back({field_ids::kDeletePos, "pos", types::int64(), true});
  FileRows rows(context, deletes, schema, {});
  PositionsByFile result;
  while (const auto batch = rows.next()) {
    if (batch->columns.front()->null_count() + batch->columns.back()->null_count() > 0) {
      throw CorruptFileError(
          formatted("cannot read delete file {}: it has a NULL path or position", deletes.path));
    }
    const auto* positions = batch->columns.back()->data()->GetValues<int64_t>(1);
    if (!only_file.empty()) {
      add_positions(result[only_file], positions, batch->length);
      continue;
    }
    const auto& paths = static_cast<const arrow::StringArray&>(*batch->columns.front());
    for (int64_t start = 0, end = 0; start < batch->length; start = end) {
      const std::string_view path = paths.GetView(start);
      while (end < batch->length && paths.GetView(end) == path) ++end;
      add_positions(result[std::string(path)], positions + start, end - start);
    }
  }
  return result;
}

void read_equality_deletes(const ScanContext& context, const DataFile& deletes, EqualityKeys& keys) {
  const TableMetadata& metadata = *context.table().metadata;
  const std::vector<int32_t> key_ids = key_ids_of(deletes);
  const Schema schema{with_fields({}, key_ids, metadata)};
  FileRows rows(context, deletes, schema, {});
  const Constants constants = constants_of(metadata, deletes, {});
  for (const int32_t id : key_ids) {
    if (rows.stores(id) || constants.contains(id)) continue;
    throw CorruptFileError(formatted("cannot read delete file {}: it lacks its key field {}", deletes.path,
                                     full_name(schema, id)));
  }
  const auto arrow_schema = to_arrow_schema(schema);
  while (auto batch = rows.next()) {
    const BatchPtr stored = arrow::RecordBatch::Make(arrow_schema, batch->length, std::move(batch->columns));
    keys.add(key_columns(*stored, schema, key_ids),
             deletes.data_sequence_number.value_or(std::numeric_limits<int64_t>::max()));
  }
}

std::vector<Value> scope_of(const DataFile& deletes) {
  std::vector<Value> scope{deletes.spec_id};
  scope.insert(scope.end(), deletes.partition.begin(), deletes.partition.end());
  if (deletes.content != FileContent::kEqualityDeletes) return scope;
  for (const int32_t id : key_ids_of(deletes)) scope.emplace_back(id);
  return scope;
}

}  // namespace

PositionSet read_deletion_vector(InputFile& puffin, const DataFile& vector) {
  const int64_t offset = vector.content_offset.value_or(-1);
  const int64_t size = vector.content_size_in_bytes.value_or(-1);
  if (offset < 0 || size < 0)
    throw CorruptFileError("its manifest does not say where the deletion vector lies");
  if (size > puffin.size() - offset) throw CorruptFileError("the file ends before the deletion vector does");
  std::string blob(size, '\0');
  puffin.read_at(offset, blob);
  return decode_deletion_vector(blob);
}

PositionSet DeleteCache::read_vector(const ScanContext& context, const DataFile& deletes) {
  try {
    return read_deletion_vector(*open_puffin(context, deletes), deletes);
  } catch (...) {
    rethrow_for_file(deletes, *context.table().metadata);
  }
}

std::shared_ptr<InputFile> DeleteCache::open_puffin(const ScanContext& context, const DataFile& deletes) {
  constexpr size_t kMostOpenPuffins = 8;
  if (!has_key(deletes.key_metadata)) return open_input(context, deletes);
  std::unique_lock lock(mutex_);
  for (const auto& [path, input] : open_puffins_) {
    if (path == deletes.path) return input;
  }
  lock.unlock();
  std::shared_ptr<InputFile> input = open_input(context, deletes);
  lock.lock();
  if (open_puffins_.size() == kMostOpenPuffins) open_puffins_.pop_front();
  return open_puffins_.emplace_back(deletes.path, std::move(input)).second;
}

std::shared_ptr<const PositionSet> DeleteCache::positions(const ScanContext& context,
                                                          const DeleteFile& deletes,
                                                          const std::string& data_file) {
  const std::shared_ptr<Entry> entry = entry_of(deletes);
  const std::scoped_lock lock(entry->mutex);
  if (!entry->is_read && deletes->is_deletion_vector()) {
    entry->positions.emplace(data_file, read_vector(context, *deletes));
  } else if (!entry->is_read) {
    entry->positions = read_position_deletes(context, *deletes);
  }
  entry->is_read = true;
  const auto found = entry->positions.find(data_file);
  return found == entry->positions.end() ? nullptr
                                         : std::shared_ptr<const PositionSet>(entry, &found->second);
}

std::shared_ptr<EqualityKeys> DeleteCache::keys(const ScanContext& context, const DeleteFile& deletes) {
  const std::shared_ptr<Entry> entry = entry_of(deletes);
  const std::scoped_lock lock(entry->mutex);
  if (!entry->is_read) {
    entry->keys = keys_of_scope(*deletes);
    read_equality_deletes(context, *deletes, *entry->keys);
    entry->is_read = true;
  }
  return entry->keys;
}

std::shared_ptr<DeleteCache::Entry> DeleteCache::entry_of(const DeleteFile& deletes) {
  // One file may be listed more than once, for several partitions or data files.
  Name name = scope_of(*deletes);
  name.insert(name.end(), {deletes->path, deletes->content_offset.value_or(0),
                           deletes->data_sequence_number.value_or(-1), deletes->referenced_data_file});
  const std::scoped_lock lock(mutex_);
  if (entries_.size() > sweep_at_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second->user.expired(); });
    std::erase_if(scopes_, [](const auto& scope) { return scope.second.expired(); });
    sweep_at_ = entries_.size() + (entries_.size() / 4);
  }
  std::shared_ptr<Entry>& entry = entries_[std::move(name)];
  if (!entry) entry = std::make_shared<Entry>();
  entry->user = deletes;
  return entry;
}

std::shared_ptr<EqualityKeys> DeleteCache::keys_of_scope(const DataFile& deletes) {
  if (!deletes.data_sequence_number) return std::make_shared<EqualityKeys>();
  const Name scope = scope_of(deletes);
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<EqualityKeys> keys = scopes_[scope].lock();
  if (!keys) scopes_[scope] = keys = std::make_shared<EqualityKeys>();
  return keys;
}

std::vector<int32_t> key_ids_of(const DataFile& deletes) {
  std::vector<int32_t> ids = deletes.equality_ids;
  if (ids.empty())
    throw CorruptFileError(formatted("the equality delete file {} has no key fields", deletes.path));
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

std::vector<ArrayPtr> key_columns(const arrow::RecordBatch& batch, const Schema& schema,
                                  const std::vector<int32_t>& key_ids) {
  std::vector<ArrayPtr> columns;
  columns.reserve(key_ids.size());
  for (const int32_t id : key_ids) columns.push_back(column_of(batch, schema, id));
  return columns;
}

}  // namespace bergy::data
