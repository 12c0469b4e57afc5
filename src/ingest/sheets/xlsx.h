#pragma once

#include <functional>
#include <memory>

#include "ingest/read_options.h"
#include "ingest/text/text_format.h"

namespace bergy::ingest {

/// Replaces the workbook's bytes with one sheet's as text, which is then read like a CSV file, on all cores.
/// `tick` is called now and then, and what it throws stops the work. The file and the options must outlast
/// the result.
std::unique_ptr<TextFormat> open_xlsx(SourceFile& file, const ReadOptions& options,
                                      const std::function<void()>& tick);

}  // namespace bergy::ingest
