#include "maintain/check/file_checks.h"

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>

#include "base/formatted.h"
#include "base/plural.h"
#include "bergy/spec/manifests.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"
#include "bergy/spec/values.h"
#include "data/read/columns/column_selection.h"
#include "data/read/deletes/delete_cache.h"
#include "data/read/file_rows.h"
#include "data/stored_checksums.h"
#include "data/write/keys.h"
#include "data/write/metrics.h"
#include "maintain/check/variant_checks.h"
#include "rows/write/delete_files.h"
#include "table/encryption/table_keys.h"

namespace bergy::maintain {
namespace {

class FileCheck {
 public:
  FileCheck(const ScanContext& context, const DataFile& file)
      : context_(context), metadata_(*context.table().metadata), file_(file) {}

  std::vector<Finding> run(bool is_deep) {
    if (metadata_.is_encrypted() && !has_key(file_.key_metadata))
      add(false, "not-encrypted", "it is plain, and the table is encrypted");
    try {
      const std::shared_ptr<InputFile> input = data::open_input(context_, file_);
      if (file_.is_deletion_vector()) {
        compare_count(static_cast<int64_t>(data::read_deletion_vector(*input, file_).cardinality()));
      } else if (is_deep || file_.format == FileFormat::kAvro) {
        if (const auto verified = data::open_verified(input, file_.format)) verified->verify_all();
        read_rows(is_deep);
      } else {
        compare_count(data::open_reader(input, file_.format)->row_count().value_or(file_.record_count));
      }
      // An encrypted stream has proved its stored size, and tells its plain one.
      const bool is_stream = has_key(file_.key_metadata) && file_.format != FileFormat::kParquet;
      if (!is_stream && input->size() != file_.file_size_in_bytes)
        add(false, "wrong-size",
            formatted("it has {} bytes, and its manifest says {}", input->size(), file_.file_size_in_bytes));
    } catch (const std::exception&) {
      Finding& damage = findings_.emplace_back(damage_of(file_.path));
      const std::string note = has_key(file_.key_metadata) ? table::encryption_note(metadata_) : "";
      if (damage.message.find(note) == std::string::npos) damage.message += note;
    }
    return std::move(findings_);
  }

 private:
  void add(bool is_error, std::string code, std::string message) {
    findings_.push_back({is_error, std::move(code), file_.path, std::move(message)});
  }

  /// Reports end up in logs.
  std::string shown(const Value& value, const Type& type) const {
    return metadata_.is_encrypted() ? "(hidden)" : to_text(value, type);
  }

  /// A vector's checksum has shown that it is whole.
  void compare_count(int64_t rows) {
    if (rows != file_.record_count)
      add(rows < file_.record_count && !file_.is_deletion_vector(), "wrong-count",
          formatted("it has {}, and its manifest says {}", count_of(rows, "row"), file_.record_count));
  }

  Schema schema_to_read() const {
    if (file_.content == FileContent::kPositionDeletes) return rows::position_delete_schema();
    if (!file_.is_data()) return {data::with_fields({}, file_.equality_ids, metadata_)};
    std::vector<int32_t> sources;
    for (const PartitionField& field : metadata_.spec(file_.spec_id).fields) {
      if (metadata_.find_field(field.source_id) != nullptr) sources.push_back(field.source_id);
    }
    return {data::with_fields(metadata_.schema().fields, sources, metadata_)};
  }

  void read_rows(bool is_deep) {
    const Schema schema = is_deep ? schema_to_read() : Schema();
    const auto arrow_schema = data::to_arrow_schema(schema);
    const data::MetricsModes in_full;
    data::MetricsCollector metrics(schema, in_full);
    const std::vector<size_t> checked =
        is_deep && file_.is_data() ? checkable_partition_fields(schema) : std::vector<size_t>();
    PartitionSpec spec;
    for (const size_t field : checked) spec.fields.push_back(metadata_.spec(file_.spec_id).fields[field]);
    data::Partitioner partitioner(schema, spec);

    data::FileRows stored(context_, file_, schema, {});
    int64_t rows = 0;
    std::set<uint32_t> partitions;
    while (const std::optional<data::FileBatch> batch = stored.next()) {
      rows += batch->length;
      for (size_t column = 0; column < batch->columns.size(); ++column) {
        metrics.add(column, *batch->columns[column]);
        compare_variant_bounds(schema.fields[column], *batch->columns[column]);
      }
      if (is_deep && file_.content == FileContent::kPositionDeletes) note_paths(*batch->columns.front());
      if (checked.empty()) continue;
      for (const uint32_t number :
           partitioner.assign(*arrow::RecordBatch::Make(arrow_schema, batch->length, batch->columns)))
        partitions.insert(number);
    }
    compare_count(rows);
    const FileStats actual = metrics.finish({});
    for (size_t i = 0; i < actual.size(); ++i) {
      if (stored.stores(actual[i].field_id))
        compare_statistics(*schema.find(actual[i].field_id), actual[i], rows);
    }
    for (const uint32_t number : partitions) {
      if (!compare_partition(checked, partitioner.partition(number).values)) break;
    }
  }

  void compare_variant_bounds(const Field& field, const arrow::Array& column) {
    if (field.type.kind() != TypeKind::kVariant || misbounded_variants_.contains(field.id)) return;
    const std::optional<ColumnStats> stats = file_.stats.find(field.id);
    const std::optional<std::string> path = stats ? field_outside_bounds(column, *stats) : std::nullopt;
    if (!path) return;
    misbounded_variants_.insert(field.id);
    add(true, "wrong-bounds",
        formatted("its {} has a value at {} outside the bounds that its manifest gives", field.name,
                  shown(*path, types::string())));
  }

  void note_paths(const arrow::Array& column) {
    const auto& paths = static_cast<const arrow::StringArray&>(column);
    for (int64_t row = 0; row < paths.length(); ++row) {
      if (row == 0 || paths.GetView(row) != paths.GetView(row - 1)) data_files_.emplace(paths.GetView(row));
    }
  }

  std::vector<size_t> checkable_partition_fields(const Schema& schema) const {
    const std::vector<PartitionField>& fields = metadata_.spec(file_.spec_id).fields;
    std::vector<size_t> positions;
    for (size_t i = 0; i < fields.size(); ++i) {
      const TransformKind kind = fields[i].transform.kind;
      if (kind != TransformKind::kUnknown && kind != TransformKind::kVoid &&
          schema.find(fields[i].source_id) != nullptr)
        positions.push_back(i);
    }
    return positions;
  }

  bool compare_partition(const std::vector<size_t>& checked, const std::vector<Value>& actual) {
    const std::vector<Field> fields = metadata_.partition_fields(metadata_.spec(file_.spec_id));
    for (size_t i = 0; i < checked.size(); ++i) {
      const Field& field = fields[checked[i]];
      const Value& recorded = file_.partition[checked[i]];
      if (recorded == actual[i] ||
          (!recorded.is_null() && !actual[i].is_null() && compare(recorded, actual[i]) == 0))
        continue;
      add(true, "wrong-partition",
          formatted("it has a row whose {} is {}, and its manifest says {}", field.name,
                    shown(actual[i], field.type), shown(recorded, field.type)));
      return false;
    }
    return true;
  }

  /// An error is what would make a filter skip a row that it should find.
  void compare_statistics(const Field& field, const ColumnStats& counted, int64_t rows) {
    const std::optional<ColumnStats> stats = file_.stats.find(field.id);
    // A geography's bounds are rightly wider or narrower from one writer to the next.
    if (!stats || (!has_order(field.type) && field.type.kind() != TypeKind::kGeometry)) return;
    const ValueRange recorded = range_of(*stats, field.type, file_.record_count);
    const ValueRange actual = range_of(counted, field.type, rows);
    const auto is_before = [](const Value& left, const Value& right) {
      return !left.is_null() && !right.is_null() && compare(left, right) < 0;
    };
    if (recorded.box && actual.box &&
        (actual.box->xmin < recorded.box->xmin || actual.box->ymin < recorded.box->ymin ||
         actual.box->xmax > recorded.box->xmax || actual.box->ymax > recorded.box->ymax)) {
      add(true, "wrong-bounds",
          formatted("its {} has a shape outside the box that its manifest gives", field.name));
    } else if (is_before(actual.lower, recorded.lower) || is_before(recorded.upper, actual.upper)) {
      add(true, "wrong-bounds",
          formatted("its {} goes from {} to {}, and its manifest says from {} to {}", field.name,
                    shown(actual.lower, field.type), shown(actual.upper, field.type),
                    shown(recorded.lower, field.type), shown(recorded.upper, field.type)));
      // A delete changes no row once the files that its rows or its bounds name are gone.
      findings_.back().data_files = data_files_;
      if (const std::string_view path = referenced_data_file(file_); !path.empty())
        findings_.back().data_files.emplace(path);
    } else if (rows > 0 && ((counted.null_count > 0 && !recorded.may_have_null) ||
                            (counted.nan_count > 0 && !recorded.may_have_nan) ||
                            (!actual.lower.is_null() && !recorded.may_have_ordinary))) {
      add(true, "wrong-bounds", formatted("its manifest miscounts the NULLs or NaNs of {}", field.name));
    }
  }

  const ScanContext& context_;
  const TableMetadata& metadata_;
  const DataFile& file_;
  std::vector<Finding> findings_;
  std::set<int32_t> misbounded_variants_;
  /// Those that the rows of a position delete file name.
  std::set<std::string> data_files_;
};

}  // namespace

Finding damage_of(const std::string& location) {
  try {
    throw;
  } catch (const NotFoundError&) {
    return {true, "missing-file", location, "it does not exist"};
  } catch (const CorruptFileError& error) {
    return {true, "damaged-file", location, error.what()};
  } catch (const InvalidInputError& error) {  // Arrow's word for bytes that it cannot decode.
    return {true, "damaged-file", location, error.what()};
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return {true, "damaged-file", location, error.what()};
  }
}

std::vector<Finding> check_file(const ScanContext& context, const DataFile& file, bool is_deep) {
  return FileCheck(context, file).run(is_deep);
}

}  // namespace bergy::maintain
