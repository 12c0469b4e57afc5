#include "sql/files/plain_parquet.h"

#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/common/multi_file/multi_file_reader.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <parquet_reader.hpp>
#include <thrift_tools.hpp>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/errors.h"
#include "base/formatted.h"
#include "bergy/error.h"
#include "data/read/columns/stored_values.h"
#include "data/read/file_reader.h"
#include "data/read/old_writers.h"
#include "data/stored_checksums.h"
#include "sql/errors.h"
#include "sql/scan/parquet_footers.h"
#include "sql/scan/verify_pages.h"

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

void refuse_julian_dates(duckdb::ParquetReader& reader) {
  const auto& pairs = reader.GetFileMetadata()->key_value_metadata;
  const auto calendar = data::HybridCalendar::of_file([&](const std::string& key) {
    const auto pair = std::ranges::find(pairs, key, &duckdb_parquet::KeyValue::key);
    return pair != pairs.end() ? std::optional(pair->value) : std::nullopt;
  });
  if (!calendar.dates_from && !calendar.int96_from) return;
  data::check_calendar(*data::open_parquet(std::make_shared<DuckDbInput>(reader.GetHandle())));
}

/// Verifies each row group before DuckDB decodes it.
class VerifyingReader final : public duckdb::ParquetReader {
 public:
  VerifyingReader(duckdb::ClientContext& client, const ParquetReader& opened)
      : ParquetReader(client, opened.file, opened.parquet_options, opened.metadata) {
    reading(*this, [&] {
      input_ = data::verified_if_possible(std::make_shared<DuckDbInput>(GetHandle()), FileFormat::kParquet);
    });
  }

  /// DuckDB hands out the row groups in their order, and keeps to itself which thread has which.
  bool TryInitializeScan(duckdb::ClientContext& client, duckdb::GlobalTableFunctionState& shared,
                         duckdb::LocalTableFunctionState& thread) override {
    const std::scoped_lock lock(mutex_);
    if (!ParquetReader::TryInitializeScan(client, shared, thread)) return false;
    unverified_[&thread] = groups_taken_++ % NumRowGroups();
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
  std::mutex mutex_;
  duckdb::idx_t groups_taken_ = 0;
  std::map<const duckdb::LocalTableFunctionState*, duckdb::idx_t> unverified_;
};

class GuardedFiles final : public duckdb::MultiFileReader {
 public:
  using FileReader = duckdb::shared_ptr<duckdb::BaseFileReader>;

  FileReader CreateReader(duckdb::ClientContext& client, duckdb::GlobalTableFunctionState& state,
                          duckdb::BaseUnionData& file, const duckdb::MultiFileBindData& bound) override {
    return guard(client, MultiFileReader::CreateReader(client, state, file, bound));
  }
  FileReader CreateReader(duckdb::ClientContext& client, duckdb::GlobalTableFunctionState& state,
                          const duckdb::OpenFileInfo& file, duckdb::idx_t index,
                          const duckdb::MultiFileBindData& bound) override {
    return guard(client, MultiFileReader::CreateReader(client, state, file, index, bound));
  }
  FileReader CreateReader(duckdb::ClientContext& client, const duckdb::OpenFileInfo& file,
                          duckdb::BaseFileReaderOptions& options,
                          const duckdb::MultiFileOptions& file_options,
                          duckdb::MultiFileReaderInterface& interface) override {
    return guard(client, MultiFileReader::CreateReader(client, file, options, file_options, interface));
  }

  duckdb::unique_ptr<MultiFileReader> Copy() const override {
    auto copy = duckdb::make_uniq<GuardedFiles>();
    copy->function_name = function_name;
    return copy;
  }

 private:
  static FileReader guard(duckdb::ClientContext& client, const FileReader& reader) {
    auto& parquet = reader->Cast<duckdb::ParquetReader>();
    drop_unsound_bounds(parquet);
    bool has_checksums = false;
    reading(parquet, [&] {
      refuse_julian_dates(parquet);
      DuckDbInput file(parquet.GetHandle());
      has_checksums = !parquet.parquet_options.encryption_config && has_page_checksums(file, parquet);
    });
    return has_checksums ? duckdb::make_shared_ptr<VerifyingReader>(client, parquet) : reader;
  }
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
