#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <optional>

#include "fuzz/fuzzer.h"
#include "fuzz/mutator.h"
#include "support/temp_dir.h"

// What libFuzzer calls. It leaves flags with two dashes to us: --fuzzer=NAME, and --seeds=FOLDER to fill.
// Without a name, the program lists the names.
namespace {

std::optional<bergy::fuzz::Fuzzer> chosen_fuzzer;
std::optional<bergy::fuzz::Mutator> chosen_mutator;

std::string flag_value(const std::vector<std::string_view>& arguments, std::string_view flag) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(flag)) return std::string(argument.substr(flag.size()));
  }
  return "";
}

}  // namespace

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);

extern "C" int LLVMFuzzerInitialize(const int* count, char*** values) {
  const std::vector<std::string_view> arguments(*values, *values + *count);
  const std::string name = flag_value(arguments, "--fuzzer=");
  for (const bergy::fuzz::Fuzzer& fuzzer : bergy::fuzz::all_fuzzers()) {
    if (name.empty()) std::cout << fuzzer.name << '\n';
    if (name == fuzzer.name) chosen_fuzzer = fuzzer;
  }
  if (!chosen_fuzzer) std::exit(name.empty() ? 0 : 2);
  const bergy::fuzz::Inputs seeds = chosen_fuzzer->seeds();
  chosen_mutator.emplace(seeds);
  if (const std::string folder = flag_value(arguments, "--seeds="); !folder.empty()) {
    for (size_t i = 0; i < seeds.size(); ++i)
      bergy::test::write_file(folder + "/seed-" + std::to_string(i), seeds[i]);
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  if (seed % 2 == 0) return LLVMFuzzerMutate(data, size, max_size);
  return chosen_mutator->mutate({data, size}, seed).copy(data, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  chosen_fuzzer->run({data, size});
  return 0;
}
