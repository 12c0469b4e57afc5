// Reads a file of JSON objects: one on each line, one after another over several lines, or in one array.
#pragma once

#include <memory>

#include "ingest/text/text_format.h"

namespace bergy::ingest {

/// Visits the rows that a message stands for. Throws CellError.
using MessageReader = std::function<void(const Cell& message, const std::function<void(const Cell&)>& visit)>;

/// Each object is a row, unless there is `read_message`. The file and the options must outlast the result.
std::unique_ptr<TextFormat> open_json(const SourceFile& file, const ReadOptions& options,
                                      MessageReader read_message = nullptr);

/// Applies `rename_keys`, which must outlast the object.
void rename_members(Cell& object, const Properties& names);

/// Those of the first few objects. The last may be cut short.
std::vector<std::string> first_json_texts(const SourceFile& file, const ReadOptions& options);

}  // namespace bergy::ingest
