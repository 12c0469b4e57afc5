// Encrypted room on the disk for copies that last no longer than the process, however that ends.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "bergy/storage/file_io.h"

namespace bergy {

/// Keeps a small file's bytes. All such copies share one temporary file, so that thousands of them take
/// neither memory nor descriptors. Any thread may call it.
std::shared_ptr<InputFile> spool(std::string_view bytes);

using ByteSink = std::function<void(std::string_view bytes)>;

/// The same for a file of any size, which `write` gives in pieces. A large one gets a file of its own.
std::shared_ptr<InputFile> spool_pieces(const std::function<void(const ByteSink&)>& write);

}  // namespace bergy
