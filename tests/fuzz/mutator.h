#pragma once

#include <cstdint>
#include <string>

#include "fuzz/fuzzer.h"

namespace bergy::fuzz {

/// Changes an input by whole words, numbers and brackets, so that most results still get past the syntax.
class Mutator {
 public:
  /// Learns its words from the seeds.
  explicit Mutator(const Inputs& seeds);

  /// The same arguments give the same result.
  std::string mutate(std::string input, uint32_t random_seed) const;

 private:
  std::vector<std::string> words_;
};

}  // namespace bergy::fuzz
