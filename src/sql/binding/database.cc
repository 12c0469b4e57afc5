#include "sql/binding/database.h"

#include <duckdb/main/extension_helper.hpp>

#include <cstdlib>
#include <filesystem>

#include "sql/errors.h"
#include "sql/files/plain_parquet.h"
#include "sql/guards/file_writes.h"
#include "sql/guards/guards.h"
#include "sql/values/time_casts.h"
#include "sql/variants/text.h"

namespace bergy::sql {
namespace {

/// Empty if there is nowhere to write; queries that fit in memory still run.
std::string make_spill_directory() {
  std::error_code error;
  std::string path = (std::filesystem::temp_directory_path(error) / "bergy-spill-XXXXXX").string();
  return error || mkdtemp(path.data()) == nullptr ? "" : path;
}

}  // namespace

Database::Database(const Runtime& runtime) : spill_directory_(make_spill_directory()) {
  try {
    duckdb::DBConfig config;
    config.file_system = make_guarded_file_system();
    config.options.temporary_directory = spill_directory_;
    config.options.use_temporary_directory = !spill_directory_.empty();
    config.options.maximum_memory = static_cast<duckdb::idx_t>(runtime.memory_limit());
    config.options.maximum_threads = static_cast<duckdb::idx_t>(runtime.threads());
    config.SetOptionByName("autoinstall_known_extensions", duckdb::Value::BOOLEAN(false));
    config.SetOptionByName("autoload_known_extensions", duckdb::Value::BOOLEAN(false));
    config.options.load_extensions = false;
    database_ = std::make_unique<duckdb::DuckDB>(nullptr, &config);
    add_time_casts(duckdb::DBConfig::GetConfig(*database_->instance));
    duckdb::ExtensionHelper::LoadAllExtensions(*database_);  // Only those that are built in.
    add_guards(*database_->instance);
    guard_read_parquet(*database_->instance);
    add_variant_text_casts(duckdb::DBConfig::GetConfig(*database_->instance));
    // The calendar too follows the machine's locale.
    const auto result = duckdb::Connection(*database_)
                            .Query("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'");
    if (result->HasError()) result->ThrowError();
  } catch (const std::exception& error) {
    close();
    throw_error(duckdb::ErrorData(error));
  }
}

Database::~Database() { close(); }

void Database::close() noexcept {
  database_.reset();
  std::error_code ignored;
  if (!spill_directory_.empty()) std::filesystem::remove_all(spill_directory_, ignored);
}

}  // namespace bergy::sql
