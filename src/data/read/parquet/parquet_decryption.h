// Prepares the reading of an encrypted Parquet file.
#pragma once

#include <parquet/properties.h>

#include "bergy/storage/file_io.h"
#include "data/parquet_modules.h"
#include "format/encryption/file_key.h"

namespace bergy::data {

/// For the footer, the Bloom filters and the columns that Parquet's library reads.
void set_decryption(parquet::ReaderProperties& properties, const FileKey& key);

/// For the pages and indexes that bergy reads. Throws CorruptFileError unless all of the file is under
/// AES-GCM: nothing authenticates the words that say so, and the other ways would let changed bytes through.
ModuleCipher read_module_cipher(InputFile& file, const FileKey& key);

}  // namespace bergy::data
