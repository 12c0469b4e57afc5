// Finds where an Avro file can be cut, so that threads can read its parts side by side.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

// The header with any run of whole blocks is an Avro file too. Damage is left for its reader to report.
namespace bergy::avro {

/// Of the header that `start` begins with. None if it is not all there.
std::optional<size_t> header_size(std::string_view start);

/// Of the whole blocks that `bytes` begin with.
size_t whole_blocks_size(std::string_view bytes);

}  // namespace bergy::avro
