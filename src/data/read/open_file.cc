// Opens a data or delete file with the reader for its format, and names the file in errors.
#include <string_view>

#include "base/errors.h"
#include "base/formatted.h"
#include "bergy/error.h"
#include "data/encrypted_files.h"
#include "data/read/file_reader.h"
#include "table/encryption/table_keys.h"

namespace bergy::data {

std::unique_ptr<FileReader> open_reader(std::shared_ptr<InputFile> file, FileFormat format) {
  switch (format) {
    case FileFormat::kParquet: return open_parquet(std::move(file));
    case FileFormat::kOrc: return open_orc(std::move(file));
    case FileFormat::kAvro: return open_avro(std::move(file));
    case FileFormat::kPuffin: break;
  }
  throw CorruptFileError("its manifest says that it is a Puffin file, which holds no rows");
}

std::shared_ptr<InputFile> open_input(const ScanContext& context, const DataFile& file) {
  return with_key_of(file, context.open(file.path, file.file_size_in_bytes));
}

std::unique_ptr<FileReader> open_reader(const ScanContext& context, const DataFile& file) {
  try {
    return file.format == FileFormat::kParquet ? open_parquet(context, file)
                                               : open_reader(open_input(context, file), file.format);
  } catch (...) {
    rethrow_for_file(file, *context.table().metadata);
  }
}

void check_row_count(const DataFile& file, std::optional<int64_t> row_count) {
  if (!row_count || *row_count >= file.record_count) return;
  throw CorruptFileError(
      formatted("it has {} rows, but its manifest recorded {}; it was cut short or replaced", *row_count,
                file.record_count));
}

void rethrow_for_file(const DataFile& file, const TableMetadata& table) {
  const std::string context =
      formatted("cannot read {} file {}{}", file.is_data() ? "data" : "delete", file.path,
                has_key(file.key_metadata) ? table::encryption_note(table) : "");
  try {
    throw;
  } catch (const BatchTooLarge&) {
    throw;
  } catch (const InvalidInputError& error) {  // Arrow's word for bytes that it cannot decode.
    throw CorruptFileError(formatted("{}: {}", context, error.what()));
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(file.path) != std::string_view::npos) throw;
    rethrow_with_context(context);
  } catch (...) {
    rethrow_with_context(context);
  }
}

}  // namespace bergy::data
