// Reads and writes JSON for all the parsers, with errors that name the key at fault.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/snapshot.h"

namespace bergy {

/// A value inside a JsonDocument, valid as long as that is. It keeps simdjson's large header out of the
/// parsers, and throws CorruptFileError, naming the key, for a value that is missing or of another kind.
class Json {
 public:
  bool is_null() const;
  bool is_bool() const;
  bool is_integer() const;
  bool is_string() const;
  bool is_array() const;
  bool is_object() const;

  bool as_bool() const;
  int32_t as_int32() const;
  int64_t as_int64() const;
  double as_double() const;
  std::string_view as_view() const;
  std::string as_string() const { return std::string(as_view()); }
  std::vector<Json> items() const;
  /// An object of strings. Numbers and booleans, which some writers leave unquoted, become their text.
  Properties as_properties() const;

  Json operator[](std::string_view key) const;
  /// Nothing if the key is absent or its value is null.
  std::optional<Json> find(std::string_view key) const;
  void for_each_member(const std::function<void(std::string_view key, Json value)>& visit) const;

  /// The value as compact JSON.
  std::string to_text() const;

 private:
  friend struct JsonAccess;
  std::array<uint64_t, 2> element_{};
  std::string_view key_;
};

/// For members that may be absent or null.
std::optional<int64_t> find_int64(Json json, std::string_view key);
std::optional<int32_t> find_int32(Json json, std::string_view key);
std::vector<Json> items_of(Json json, std::string_view key);
std::string string_or_empty(Json json, std::string_view key);
std::vector<std::string> strings_of(Json json, std::string_view key);
Properties properties_of(Json json, std::string_view key);

class JsonDocument {
 public:
  /// Throws CorruptFileError, also if arrays and objects are nested more than `deepest` levels.
  explicit JsonDocument(std::string_view text, size_t deepest = 1023);
  ~JsonDocument();

  Json root() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Writes compact JSON, placing the commas.
class JsonWriter {
 public:
  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);
  /// Throws InvalidInputError if the text is not UTF-8, since no reader could parse the result.
  JsonWriter& string(std::string_view text);
  JsonWriter& strings(std::span<const std::string> texts);
  JsonWriter& integer(int64_t number);
  JsonWriter& boolean(bool value) { return raw(value ? "true" : "false"); }
  JsonWriter& properties(const Properties& properties);
  /// A value that is JSON already.
  JsonWriter& raw(std::string_view json);

  void reserve(size_t bytes) { text_.reserve(bytes); }
  std::string finish() { return std::move(text_); }

 private:
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);

  std::string text_;
  bool needs_comma_ = false;
};

/// The text in quotes, as JsonWriter writes it.
inline std::string json_string(std::string_view text) { return JsonWriter().string(text).finish(); }

}  // namespace bergy
