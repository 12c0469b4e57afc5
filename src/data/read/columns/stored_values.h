// Looking at a foreign file's values as it stores them, before they are taken into a table.
#pragma once

#include <functional>
#include <vector>

#include "data/read/file_reader.h"

namespace bergy::data {

/// Calls `visit` for each primitive column at any depth, selected or not.
void for_each_leaf(const FileColumn& column, const std::function<void(const FileColumn&)>& visit);

/// Calls `visit` for each selected primitive column, with all the values that the batch has of it.
void for_each_leaf(const FileColumn& root, const FileBatch& batch,
                   const std::function<void(const FileColumn&, const ArrayPtr&)>& visit);

/// Throws UnsupportedError if the file has a date or timestamp that means another in Iceberg's calendar. It
/// reads only columns that are in the hybrid Julian calendar, and uses up the reader, which has none
/// selected. `skipped` is empty, or has a flag for each top-level column.
void check_calendar(FileReader& reader, const std::vector<bool>& skipped = {});

}  // namespace bergy::data
