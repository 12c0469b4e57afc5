// Reads a cell as a value of a given type: exactly, or not at all. Every function throws CellError.
#pragma once

#include <string_view>

#include "bergy/arrow/types.h"
#include "bergy/types.h"
#include "ingest/cell.h"
#include "ingest/values/file_spelling.h"

namespace bergy::ingest {

/// For a primitive type other than `string`. If the file calls the text a number, it is spelt plainly, and as
/// a time it is a count, where the text `1800` is 18:00. Throws SpellingUnsettled if its column may explain
/// it.
void append_primitive(arrow::ArrayBuilder& builder, std::string_view text, const Type& type, bool is_number,
                      const Spelling& spelling, const FileSpelling& file);

/// Any primitive type, as filters and defaults spell it.
Value read_plain_value(std::string_view text, const Type& type);

/// A JSON value as a variant: the list [metadata, value]. A number with a point is a decimal, and keeps
/// its digits. A CSV field is the number or boolean that it spells, or else a string.
Value to_variant(const Cell& cell);

std::string read_base64(std::string_view text);
/// For a date or a timestamp that a change event gives as a count.
int64_t require_finite(int64_t count, const Type& type);

[[noreturn]] void refuse_value(std::string_view text, const Type& type, std::string_view reason = "");

}  // namespace bergy::ingest
