#include "fuzz/fuzzer.h"

#include "bergy/error.h"

namespace bergy::fuzz {

bool Fuzzer::run(std::string_view input) const {
  try {
    parse(input);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::vector<Fuzzer> all_fuzzers() {
  std::vector<Fuzzer> all{avro_rows_fuzzer(), rest_fuzzer()};
  for (const auto& group : {avro_fuzzers(), blob_fuzzers(), metadata_fuzzers(), text_fuzzers()})
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

void require(bool condition, std::string_view promise) {
  if (!condition) throw std::logic_error("broken: " + std::string(promise));
}

void require_success(std::string_view promise, const std::function<void()>& act) {
  try {
    act();
  } catch (const Error& error) {
    require(false, std::string(promise) + ": " + error.what());
  }
}

void tolerate_refusal(const std::function<void()>& act) {
  try {
    act();
  } catch (const Error&) {
    // A refusal is a right answer to most inputs.
  }
}

}  // namespace bergy::fuzz
