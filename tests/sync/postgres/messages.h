// Builds PostgreSQL's binary values, and descriptions of tables, for tests.
#pragma once

#include <initializer_list>
#include <string>

#include "sync/postgres/tables/source_table.h"

namespace bergy::syncing::postgres {

inline constexpr Oid kIntOid = 23;

template <typename... Numbers>
std::string wire(Numbers... numbers) {
  std::string bytes;
  (append_number(bytes, numbers), ...);
  return bytes;
}

inline std::string sized(const std::string& bytes) {
  return wire(static_cast<int32_t>(bytes.size())) + bytes;
}

inline std::string numeric(int16_t weight, uint16_t sign, uint16_t scale,
                           std::initializer_list<uint16_t> groups) {
  std::string bytes = wire(static_cast<uint16_t>(groups.size()), weight, sign, scale);
  for (const uint16_t group : groups) bytes += wire(group);
  return bytes;
}

inline Column int_column(int number, const std::string& name) {
  return {
      .number = number, .name = name, .type_oid = kIntOid, .type = {.codec = Codec::kInt32, .base = kIntOid}};
}

inline Column text_column(int number, const std::string& name) {
  return {.number = number,
          .name = name,
          .type_oid = kTextOid,
          .type = {.codec = Codec::kText, .base = kTextOid}};
}

/// Its first column is the key.
inline SourceTable table_of(std::vector<Column> columns, int last_number) {
  return {.oid = 100,
          .file = 100,
          .membership = "m",
          .columns = std::move(columns),
          .last_number = last_number,
          .key = {1}};
}

}  // namespace bergy::syncing::postgres
