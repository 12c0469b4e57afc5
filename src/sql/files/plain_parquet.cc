#include "sql/files/plain_parquet.h"

#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/common/multi_file/multi_file_reader.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <parquet_multi_file_info.hpp>
#include <parquet_reader.hpp>
#include <thrift_tools.hpp>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/errors.h"
#include "base/formatted.h"
#include "bergy/arrow/plain_files.h"
#include "bergy/error.h"
#include "sql/errors.h"
#include "sql/files/parquet_footers.h"
#include "sql/files/verify_pages.h"

namespace bergy::sql {
namespace {

/// The file that DuckDB has open, for the library's reader.
class DuckDbInput final : public InputFile {
 public:
  explicit DuckDbInput(duckdb::CachingFileHandle& handle) : handle_(handle) {}

  int64_t size() override { return static_cast<int64_t>(handle_.GetFileSize()); }
  void read_at(int64_t offset, std::span<char> out) override {
    duckdb::data_ptr_t bytes = nullptr;
    const duckdb::BufferHandle pin = handle_.Read(bytes, out.size(), offset);
    std::copy_n(bytes, out.size(), out.begin());
  }

 private:
  duckdb::CachingFileHandle& handle_;
};

/// Runs library code on the reader's file, and names that in its errors.
void reading(const duckdb::ParquetReader& reader, const std::function<void()>& action) {
  guarded([&] {
    try {
      action();
    } catch (const Error&) {
      rethrow_with_context("cannot read " + reader.GetFileName());
    } catch (const duckdb_apache::thrift::TException& error) {
      throw CorruptFileError(formatted("cannot read {}: {}", reader.GetFileName(), error.what()));
    }
  });
}

/// Checks the file's calendar, and verifies each row group that has checksums before DuckDB decodes it.
class GuardedReader final : public duckdb::ParquetReader {
 public:
  GuardedReader(duckdb::ClientContext& client, const duckdb::OpenFileInfo& source,
                const duckdb::ParquetOptions& options,
                duckdb::shared_ptr<duckdb::ParquetFileMetadataCache> footer = nullptr)
      : ParquetReader(client, source, options, std::move(footer)),
        input_(std::make_shared<DuckDbInput>(GetHandle())) {
    drop_unsound_bounds(*this);
    reading(*this, [&] {
      has_checksums_ = !parquet_options.encryption_config && has_page_checksums(*input_, *this);
      if (has_checksums_) input_ = data::verified_if_possible(input_, FileFormat::kParquet);
      if (data::may_have_julian_dates(std::bind_front(&GuardedReader::footer_value, this)))
        data::check_calendar(input_, FileFormat::kParquet);
    });
  }

  /// DuckDB hands out the row groups in their order, and keeps to itself which thread has which.
  bool TryInitializeScan(duckdb::ClientContext& client, duckdb::GlobalTableFunctionState& shared,
                         duckdb::LocalTableFunctionState& thread) override {
    const std::scoped_lock lock(mutex_);
    if (!ParquetReader::TryInitializeScan(client, shared, thread)) return false;
    if (has_checksums_) unverified_[&thread] = groups_taken_++ % NumRowGroups();
    return true;
  }

  using ParquetReader::Scan;
  duckdb::AsyncResult Scan(duckdb::ClientContext& client, duckdb::GlobalTableFunctionState& shared,
                           duckdb::LocalTableFunctionState& thread, duckdb::DataChunk& rows) override {
    std::unique_lock lock(mutex_);
    const auto group = unverified_.extract(&thread);
    lock.unlock();
    if (group && !is_ruled_out(group.mapped())) {
      for (const duckdb::ColumnIndex& column : column_indexes) {
        if (stored(column) != nullptr)
          reading(*this, [&] { verify_pages(*input_, *this, group.mapped(), column.GetPrimaryIndex()); });
      }
    }
    return ParquetReader::Scan(client, shared, thread, rows);
  }

 private:
  std::optional<std::string> footer_value(const std::string& key) const {
    const auto& pairs = GetFileMetadata()->key_value_metadata;
    const auto pair = std::ranges::find(pairs, key, &duckdb_parquet::KeyValue::key);
    return pair != pairs.end() ? std::optional(pair->value) : std::nullopt;
  }

  /// Null for a column that DuckDB makes up, such as the row's number.
  const duckdb::ParquetColumnSchema* stored(const duckdb::ColumnIndex& column) const {
    if (column.GetPrimaryIndex() >= root_schema->children.size()) return nullptr;
    const duckdb::ParquetColumnSchema& schema = root_schema->children[column.GetPrimaryIndex()];
    return schema.schema_type == duckdb::ParquetColumnSchemaType::FILE_ROW_NUMBER ? nullptr : &schema;
  }

  /// DuckDB will not read such a row group.
  bool is_ruled_out(duckdb::idx_t group) const {
    return filters && std::ranges::any_of(filters->filters, [&](const auto& entry) {
             const duckdb::ParquetColumnSchema* column = stored(column_indexes[entry.first]);
             if (column == nullptr || column->type.IsNested() ||
                 expression_map.contains(column_indexes[entry.first].GetPrimaryIndex()))
               return false;
             const auto bounds = column->Stats(*GetFileMetadata(), parquet_options, group,
                                               GetFileMetadata()->row_groups[group].columns);
             return bounds && entry.second->CheckStatistics(*bounds) ==
                                  duckdb::FilterPropagateResult::FILTER_ALWAYS_FALSE;
           });
  }

  std::shared_ptr<InputFile> input_;
  bool has_checksums_ = false;
  std::mutex mutex_;
  duckdb::idx_t groups_taken_ = 0;
  std::map<const duckdb::LocalTableFunctionState*, duckdb::idx_t> unverified_;
};

class GuardedFiles final : public duckdb::MultiFileReader {
 public:
  using FileReader = duckdb::shared_ptr<duckdb::BaseFileReader>;

  /// While the query is bound.
  FileReader CreateReader(duckdb::ClientContext& client, const duckdb::OpenFileInfo& file,
                          duckdb::BaseFileReaderOptions& options,
                          const duckdb::MultiFileOptions& /*file_options*/,
                          duckdb::MultiFileReaderInterface& /*interface*/) override {
    const duckdb::ParquetOptions& given = options.Cast<duckdb::ParquetFileReaderOptions>().options;
    return duckdb::make_shared_ptr<GuardedReader>(client, file, options_or([&] { return given; }));
  }
  FileReader CreateReader(duckdb::ClientContext& client, duckdb::GlobalTableFunctionState& /*state*/,
                          duckdb::BaseUnionData& file, const duckdb::MultiFileBindData& /*bound*/) override {
    const auto& seen = file.Cast<duckdb::ParquetUnionData>();
    return duckdb::make_shared_ptr<GuardedReader>(client, seen.file, seen.options, seen.metadata);
  }
  FileReader CreateReader(duckdb::ClientContext& client, duckdb::GlobalTableFunctionState& state,
                          const duckdb::OpenFileInfo& file, duckdb::idx_t index,
                          const duckdb::MultiFileBindData& bound) override {
    // If binding opened no file, as with `schema`, only a reader that DuckDB makes can tell the options.
    const auto ask_duckdb = [&] {
      return MultiFileReader::CreateReader(client, state, file, index, bound)
          ->Cast<duckdb::ParquetReader>()
          .parquet_options;
    };
    return duckdb::make_shared_ptr<GuardedReader>(client, file, options_or(ask_duckdb));
  }

  duckdb::unique_ptr<MultiFileReader> Copy() const override {
    auto copy = duckdb::make_uniq<GuardedFiles>();
    copy->function_name = function_name;
    return copy;
  }

 private:
  /// The options of the query, which are the same for all its files.
  const duckdb::ParquetOptions& options_or(const std::function<duckdb::ParquetOptions()>& find) {
    const std::scoped_lock lock(mutex_);
    if (!options_) options_ = find();
    return *options_;
  }

  std::mutex mutex_;
  std::optional<duckdb::ParquetOptions> options_;
};

}  // namespace

void guard_read_parquet(duckdb::DatabaseInstance& database) {
  duckdb::ExtensionLoader loader(database, "bergy");
  for (const char* name : {"read_parquet", "parquet_scan"}) {
    for (duckdb::TableFunction& function : loader.GetTableFunction(name).functions.functions) {
      function.get_multi_file_reader =
          [](const duckdb::TableFunction&) -> duckdb::unique_ptr<duckdb::MultiFileReader> {
        return duckdb::make_uniq<GuardedFiles>();
      };
    }
  }
}

}  // namespace bergy::sql
