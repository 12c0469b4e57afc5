// Tasks and files as bytes, for another process that runs the same version of bergy. Not for storage.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/tasks.h"

namespace bergy {

/// A delete file that several tasks share is written once, and is shared again when they are decoded.
std::string encode_tasks(std::span<const ScanTask> tasks);
std::string encode_part(const TaskPart& part);
std::string encode_files(std::span<const DataFile> files);

/// These throw CorruptFileError, or UnsupportedError for another version's bytes.
std::vector<ScanTask> decode_tasks(std::string_view bytes);
TaskPart decode_part(std::string_view bytes);
std::vector<DataFile> decode_files(std::string_view bytes);

}  // namespace bergy
