// Decodes the selected columns of an ORC file into Arrow arrays.
#pragma once

#include "data/read/file_reader.h"

namespace bergy::data {

/// As `open_orc`, but nanoseconds in a column that does not want them are an InvalidInputError, not cut off.
std::unique_ptr<FileReader> open_orc_exactly(std::shared_ptr<InputFile> file);

}  // namespace bergy::data
