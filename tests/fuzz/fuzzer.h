#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace bergy::fuzz {

using Inputs = std::vector<std::string>;

/// One parser under test. It must open no file and no address.
struct Fuzzer {
  std::string_view name;
  /// Parses the input and uses the result. It may throw a bergy::Error, and nothing else.
  void (*parse)(std::string_view input);
  /// Inputs that `parse` accepts.
  Inputs (*seeds)();

  /// Whether the input was accepted. Any exception but bergy's own passes through.
  bool run(std::string_view input) const;
};

std::vector<Fuzzer> all_fuzzers();

std::vector<Fuzzer> avro_fuzzers();
std::vector<Fuzzer> blob_fuzzers();
std::vector<Fuzzer> metadata_fuzzers();
std::vector<Fuzzer> text_fuzzers();
Fuzzer avro_rows_fuzzer();
Fuzzer rest_fuzzer();

/// These throw std::logic_error, which is a finding.
void require(bool condition, std::string_view promise);
void require_success(std::string_view promise, const std::function<void()>& act);

/// Lets a fuzzer go on after one use of its input is refused.
void tolerate_refusal(const std::function<void()>& act);

}  // namespace bergy::fuzz
