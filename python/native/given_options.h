// Reads a function's keyword options from a dict.
#pragma once

#include "base/formatted.h"
#include "bergy/load.h"
#include "native/bindings.h"

namespace bergy::python {

/// Reads the options that were given, and refuses a value of the wrong kind by the option's name.
class GivenOptions {
 public:
  explicit GivenOptions(nb::dict options) : options_(std::move(options)) {}

  template <typename T>
  std::optional<T> find(const char* name, std::string_view kind) const {
    if (!options_.contains(name)) return std::nullopt;
    T value{};
    if (!nb::try_cast(options_[name], value)) refuse(name, kind);
    return value;
  }

  bool flag(const char* name) const { return find<bool>(name, "True or False").value_or(false); }
  Names names(const char* name) const { return find<Names>(name, "a list of texts").value_or(Names()); }
  Properties pairs(const char* name) const {
    return find<Properties>(name, "a mapping of texts").value_or(Properties());
  }

  std::string text(const char* name) const {
    const std::optional<std::string> value = find<std::string>(name, "text");
    if (value == "") refuse(name, "text that is not empty");
    return value.value_or("");
  }

  [[noreturn]] void refuse(const char* name, std::string_view kind) const {
    throw InvalidInputError(formatted("{} is {}, and not {}", name, kind, nb::repr(options_[name]).c_str()));
  }

 private:
  nb::dict options_;
};

/// Those of `bergy.loading.LoadOptions` that are plain values.
LoadOptions load_options_from(const GivenOptions& given);

/// Texts from a file need not be UTF-8.
inline nb::object readable(const std::string& text) {
  return to_bytes(text).attr("decode")("utf-8", "backslashreplace");
}

}  // namespace bergy::python
