#include "rows/read/metadata_rows.h"

#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "bergy/arrow/values.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
#include "rows/read/read_ahead.h"
#include "table/scan/manifests.h"

namespace bergy::rows::metadata {

Schema schema_of(std::vector<Field> fields) {
  int32_t last_id = 0;
  return assign_fresh_ids({std::move(fields)}, last_id);
}

Value struct_of(const Type& type, Row values) {
  for (size_t index = 0; Value& value : values)
    value = pair_of(type.fields().at(index++).id, std::move(value));
  return Value(std::move(values));
}

Value readable_bound(std::optional<std::string_view> bytes, const Type& type) {
  // A geospatial bound is a corner of a box, not a value of the type.
  if (!bytes || !has_order(type)) return {};
  if (type.kind() == TypeKind::kString && !is_valid_utf8(*bytes)) {
    while (!is_valid_utf8(*bytes)) bytes->remove_suffix(1);
    return std::string(*bytes) + "\uFFFD";
  }
  const size_t width = type.kind() == TypeKind::kUuid ? 16 : type.length();
  const bool is_fixed = type.kind() == TypeKind::kUuid || type.kind() == TypeKind::kFixed;
  return is_fixed && bytes->size() != width ? Value() : from_bytes(*bytes, type);
}

std::vector<ManifestFile> manifests_of(const Subject& subject, std::optional<ManifestContent> content) {
  std::vector<ManifestFile> manifests;
  std::unordered_set<std::string> seen;
  for (const Snapshot* snapshot : subject.snapshots) {
    for (ManifestFile& manifest : load_manifests(subject.table, *snapshot)) {
      if (manifest.content == content.value_or(manifest.content) && seen.insert(manifest.path).second)
        manifests.push_back(std::move(manifest));
    }
  }
  return manifests;
}

RowStream stream_of(const Schema& schema, std::function<std::vector<Row>()> make_rows) {
  const auto arrow_schema = data::to_arrow_schema(schema);
  return {schema, read_lazily(arrow_schema, [=, make_rows = std::move(make_rows)] {
            return read_batches(arrow_schema, {data::batch_of(schema, make_rows())});
          })};
}

}  // namespace bergy::rows::metadata
