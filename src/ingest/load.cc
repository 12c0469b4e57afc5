#include "ingest/load.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <format>

#include "api/access.h"
#include "format/partition_spec.h"
#include "format/schema.h"
#include "format/text.h"
#include "ingest/debezium.h"
#include "ingest/input.h"
#include "ingest/names.h"
#include "ingest/new_fields.h"
#include "rows/write/append.h"
#include "rows/write/table_writer.h"
#include "rows/write/upsert.h"

namespace bergy::ingest {
namespace {

constexpr std::string_view kFormatVersion = "format-version";
constexpr int kDefaultFormatVersion = 2;

/// `address.zip` as a struct with one field, and as a column with a dot in its name: a file may have either.
void add_typed_path(std::vector<Field>& fields, const std::string& path, const Type& type) {
  add_fields(fields, {{.name = path, .type = type}});
  const size_t dot = path.find('.');
  if (dot == std::string::npos) return;
  std::vector<Field> members;
  add_typed_path(members, path.substr(dot + 1), type);
  add_fields(fields, {{.name = path.substr(0, dot), .type = types::struct_of(std::move(members))}});
}

/// Gives the field its type, also where a Parquet file has another. Returns false if there is none.
bool set_type(std::vector<Field>& fields, std::string_view path, const Type& type) {
  if (const std::optional<size_t> index = find_field(fields, path)) {
    fields[*index].type = type;
    return true;
  }
  const size_t dot = path.find('.');
  const std::optional<size_t> parent = find_field(fields, path.substr(0, dot));
  if (dot == std::string_view::npos || !parent) return false;
  std::vector<Field> members = fields[*parent].type.fields();
  if (!set_type(members, path.substr(dot + 1), type)) return false;
  fields[*parent].type = fields[*parent].type.with_fields(std::move(members));
  return true;
}

class Loader {
 public:
  Loader(Catalog& catalog, Identifier name, const std::vector<std::string>& paths, const LoadOptions& options)
      : catalog_(catalog),
        name_(std::move(name)),
        options_(options),
        upsert_(options.upsert),
        input_(
            paths, options.read, [this](const Progress& progress) { report(progress); },
            upsert_ ? std::optional(upsert_->ordering_column) : std::nullopt) {
    if (!input_.has_change_events()) return;
    if (!upsert_) throw InvalidInputError("Debezium's change events can only be loaded with --upsert");
    upsert_->operation_column = kDebeziumOperationColumn;
    upsert_->ordering_column = debezium_ordering_column(upsert_->ordering_column);
  }

  LoadResult create_and_load() {
    TableDefinition definition{.partition_by = options_.partition_by, .properties = options_.properties};
    const auto version = options_.properties.find(kFormatVersion);
    definition.schema.fields = stored_fields(
        {}, version != options_.properties.end() && version->second == "3" ? 3 : kDefaultFormatVersion);
    if (definition.schema.fields.empty()) {
      throw InvalidInputError(std::format("cannot create {}: the input has no columns", name_.to_string()));
    }
    if (upsert_) require_keys(definition);

    Transaction transaction = catalog_.create_table_transaction(name_, definition);
    LoadResult result{.created = true, .new_columns = metadata_of(transaction).schema().fields};
    result.written = write_and_commit(transaction);
    return result;
  }

  LoadResult load_existing() {
    Transaction transaction = catalog_.load_table(name_).transaction();
    if (rows::already_applied(api::internal(transaction), options_.write)) {
      return {.written = {.already_applied = true}};
    }
    check_definition(metadata_of(transaction));
    LoadResult result;
    if (options_.merge_schema) result.new_columns = merge_schema(transaction);
    result.written = write_and_commit(transaction);
    return result;
  }

 private:
  static const format::TableMetadata& metadata_of(Transaction& transaction) {
    return *api::internal(transaction).state().metadata;
  }

  void stop_if_cancelled() const {
    if (options_.write.cancelled && options_.write.cancelled()) {
      throw CancelledError("the load was cancelled, and nothing was committed");
    }
  }

  void report(const Progress& progress) const {
    stop_if_cancelled();
    if (options_.progress) options_.progress(progress);
  }

  std::vector<Field> input_fields(std::vector<Field> known, int format_version) const {
    for (const Field& typed : options_.types) add_typed_path(known, typed.name, typed.type);
    std::vector<Field> fields = input_.find_fields(known, format_version);
    for (const Field& typed : options_.types) {
      if (!set_type(fields, typed.name, typed.type)) {
        throw InvalidInputError(std::format("--type names the column {}, which the input lacks", typed.name));
      }
    }
    return fields;
  }

  /// The input's columns, less the one that says what each row does.
  std::vector<Field> stored_fields(const std::vector<Field>& known, int format_version) const {
    std::vector<Field> fields = input_fields(known, format_version);
    if (upsert_) {
      std::erase_if(fields, [&](const Field& field) {
        return format::equals_ignoring_case(field.name, upsert_->operation_column);
      });
    }
    return fields;
  }

  void require_keys(TableDefinition& definition) const {
    if (upsert_->keys.empty()) {
      throw InvalidInputError(
          std::format("there is no table {}; to create it, say with --key which columns identify a row",
                      name_.to_string()));
    }
    for (const std::string& key : upsert_->keys) {
      const std::optional<size_t> index = find_field(definition.schema.fields, key);
      if (!index)
        throw InvalidInputError(std::format("--key names the column {}, which the input lacks", key));
      definition.schema.fields[*index].required = true;
      definition.identifier_fields.push_back(definition.schema.fields[*index].name);
    }
  }

  /// The same command may create the table and add to it, but it never changes one in passing.
  void check_definition(const format::TableMetadata& metadata) const {
    const auto refuse = [&](std::string_view difference) {
      throw InvalidInputError(
          std::format("{} exists, and {}; change it with ALTER TABLE, or leave the option out",
                      name_.to_string(), difference));
    };
    for (const auto& [key, value] : options_.properties) {
      const auto stored = metadata.properties.find(key);
      const bool is_set = key == kFormatVersion
                              ? value == std::to_string(metadata.format_version)
                              : stored != metadata.properties.end() && stored->second == value;
      if (!is_set) refuse(std::format("does not have {}={}", key, value));
    }
    for (const Field& typed : options_.types) {
      const Field* stored = metadata.schema().find(typed.name);
      if (stored != nullptr && stored->type != typed.type) {
        refuse(std::format("its column {} is of type {}", typed.name, stored->type.to_string()));
      }
    }
    if (!options_.partition_by.empty() && !has_partitioning(metadata))
      refuse("is not partitioned in that way");
  }

  bool has_partitioning(const format::TableMetadata& metadata) const {
    std::vector<PartitionField> fields = metadata.spec().fields;
    std::erase_if(fields,
                  [](const PartitionField& field) { return field.transform.kind == TransformKind::kVoid; });
    return std::ranges::equal(
        options_.partition_by, fields, [&](const PartitionTerm& term, const PartitionField& field) {
          return format::require_field(metadata.schema(), term.column).id == field.source_id &&
                 term.transform == field.transform;
        });
  }

  std::vector<Field> merge_schema(Transaction& transaction) const {
    const Schema before = metadata_of(transaction).schema();
    Schema merged = before;
    add_fields(merged.fields, stored_fields(before.fields, metadata_of(transaction).format_version));
    if (merged == before) return {};
    transaction.update_schema().union_by_name(merged).commit();
    const std::vector<Field>& after = metadata_of(transaction).schema().fields;
    return {after.begin() + static_cast<std::ptrdiff_t>(before.fields.size()), after.end()};
  }

  WriteResult write_and_commit(Transaction& transaction) const {
    table::Transaction& staged = api::internal(transaction);
    const WriteResult result = upsert_ ? upsert(staged, *upsert_) : append(staged);
    stop_if_cancelled();
    transaction.commit();
    return result;
  }

  WriteResult append(table::Transaction& transaction) const {
    const table::TableState table = transaction.state();
    input_.check_columns(table.metadata->schema());
    rows::TableWriter writer(table, options_.write);
    input_.read_all(table.metadata->schema(), [&](const data::BatchPtr& batch) { writer.write(batch); });
    return rows::append(transaction, writer.finish(), options_.write);
  }

  WriteResult upsert(table::Transaction& transaction, const UpsertOptions& upsert_options) const {
    const Schema schema = feed_schema(*transaction.state().metadata, upsert_options);
    input_.check_columns(schema);
    return rows::upsert(transaction, *input_.read_in_order(schema), upsert_options, options_.write);
  }

  /// The table's columns, and those of the input that only steer the upsert.
  Schema feed_schema(const format::TableMetadata& metadata, const UpsertOptions& upsert_options) const {
    Schema schema = metadata.schema();
    if (const std::string& name = upsert_options.ordering_column;
        !name.empty() && !find_field(schema.fields, name)) {
      const std::vector<Field> fields = input_fields(schema.fields, format::kNewestFormatVersion);
      const std::optional<size_t> index = find_field(fields, name);
      schema.fields.push_back(
          {.name = name, .type = index ? fields[*index].type : types::int64(), .required = true});
    }
    if (const std::string& name = upsert_options.operation_column; !name.empty()) {
      // A row that deletes has only its key.
      for (Field& field : schema.fields) {
        field.required = field.required && (field.id == 0 || is_key(field, schema, upsert_options));
      }
      add_fields(schema.fields, {{.name = name, .type = types::string(), .required = true}});
    }
    return schema;
  }

  static bool is_key(const Field& field, const Schema& schema, const UpsertOptions& upsert_options) {
    if (upsert_options.keys.empty()) return std::ranges::count(schema.identifier_field_ids, field.id) > 0;
    return std::ranges::any_of(upsert_options.keys,
                               [&](const std::string& key) { return schema.find(key) == &field; });
  }

  Catalog& catalog_;
  Identifier name_;
  const LoadOptions& options_;
  std::optional<UpsertOptions> upsert_;
  Input input_;
};

/// Creates a namespace that is missing, and drops it again if it is left empty.
class NewNamespace {
 public:
  NewNamespace(Catalog& catalog, Namespace name) : catalog_(catalog), name_(std::move(name)) {
    if (catalog_.namespace_exists(name_)) return;
    try {
      catalog_.create_namespace(name_);
      is_ours_ = true;
    } catch (const AlreadyExistsError&) {
      is_ours_ = false;
    }
  }
  NewNamespace(const NewNamespace&) = delete;
  NewNamespace& operator=(const NewNamespace&) = delete;

  ~NewNamespace() {
    try {
      if (is_ours_ && catalog_.list_tables(name_).empty()) catalog_.drop_namespace(name_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the load's own error matters more.
    }
  }

 private:
  Catalog& catalog_;
  Namespace name_;
  bool is_ours_ = false;
};

}  // namespace

LoadResult load(Catalog& catalog, const Identifier& table, const std::vector<std::string>& paths,
                const LoadOptions& options) {
  Loader loader(catalog, table, paths, options);
  if (!catalog.table_exists(table)) {
    try {
      const NewNamespace parent(catalog, table.parent);
      return loader.create_and_load();
    } catch (const AlreadyExistsError&) {
      // Another load may have created it meanwhile.
      if (!catalog.table_exists(table)) throw;
    }
  }
  return loader.load_existing();
}

}  // namespace bergy::ingest
