// Picks fields out of the Protocol Buffers messages in an ORC footer.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// For the parts of ORC's footer that its library does not give. The Protocol Buffers messages there have only
// whole numbers, strings and nested messages. Damaged ones give wrong values, but no error.
namespace bergy::data {

/// The bytes of each value of a field.
std::vector<std::string_view> protobuf_values(std::string_view message, uint64_t field);
/// The bytes of its first value; empty if it has none.
std::string_view protobuf_field(std::string_view message, uint64_t field);
/// 0 if the field is absent.
uint64_t protobuf_number(std::string_view message, uint64_t field);

}  // namespace bergy::data
