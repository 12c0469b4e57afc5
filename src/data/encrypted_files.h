// Puts a data or delete file's key between it and its reader or writer.
#pragma once

#include <cstdint>
#include <memory>

#include "bergy/data_file.h"
#include "bergy/storage/file_io.h"
#include "format/encryption/file_key.h"

// Avro and Puffin files are AES-GCM streams, whose readers and writers see plain bytes. Parquet encrypts
// its own parts, so its file only carries the key. A file without `key_metadata` is passed through.
namespace bergy::data {

/// These throw UnsupportedError for ORC, which Java does not encrypt either.
std::shared_ptr<InputFile> with_key_of(const DataFile& file, std::shared_ptr<InputFile> input);
std::unique_ptr<OutputFile> with_key_of(const DataFile& file, std::unique_ptr<OutputFile> output);
void require_encryptable(FileFormat format);

/// Null unless it is such a Parquet file.
const FileKey* parquet_key_of(const InputFile& input);
const FileKey* parquet_key_of(const OutputFile& output);

/// Records the stored size of a file to whose output so many bytes were written.
void set_written_size(DataFile& file, int64_t bytes);

}  // namespace bergy::data
