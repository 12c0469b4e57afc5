#pragma once

#include <memory>

#include "ingest/read_options.h"
#include "ingest/source_file.h"
#include "ingest/text_format.h"

namespace bergy::ingest {

/// Reads the header, and finds the delimiter from it. Throws InvalidInputError.
std::unique_ptr<TextFormat> open_csv(const SourceFile& file, const ReadOptions& options);

}  // namespace bergy::ingest
