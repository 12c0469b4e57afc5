#pragma once

#include <memory>

#include "ingest/read_options.h"
#include "ingest/text/csv_tokenizer.h"
#include "ingest/text/text_format.h"

namespace bergy::ingest {

/// A sheet is read as a CSV file with these marks, which leave line breaks in cells out of its row numbers.
/// Text is in quotes; numbers, booleans and ISO 8601 dates are not; an error has a `!` before it.
inline constexpr CsvDialect kSheetDialect{.delimiter = '\x1f', .line_end = '\x1e'};
inline constexpr char kSheetErrorMark = '!';

/// These find the header, and throw InvalidInputError. The file and the options must outlast the result.
std::unique_ptr<TextFormat> open_csv(const SourceFile& file, const ReadOptions& options);
std::unique_ptr<TextFormat> open_sheet_text(const SourceFile& file, const ReadOptions& options);

}  // namespace bergy::ingest
