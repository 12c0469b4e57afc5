#pragma once

#include <string>

#include "ingest/files/source_file.h"
#include "ingest/read_options.h"

namespace bergy::ingest {

/// Goes by the first bytes, then by the name. Throws UnsupportedError for a kind that bergy cannot load.
InputFormat detect_format(const SourceFile& file, const std::string& encoding);

}  // namespace bergy::ingest
