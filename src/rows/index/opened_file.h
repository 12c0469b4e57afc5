// Opens a file to learn whether what the cache has of it may be used.
#pragma once

#include <memory>
#include <string>

#include "base/runtime/cache.h"
#include "data/read/file_reader.h"

namespace bergy::rows {

/// An open file. While it is held, readers of a remote one get the same version, or fail.
struct OpenedFile {
  OpenedFile(const ScanContext& context, const DataFile& file) {
    try {
      input = data::open_input(context, file);
      contents = cache::key_of(file.path, input->size(), input->version());
    } catch (...) {
      data::rethrow_for_file(file, *context.table().metadata);
    }
  }

  std::shared_ptr<InputFile> input;
  /// Empty if nothing would show that the file was replaced.
  std::string contents;
};

}  // namespace bergy::rows
