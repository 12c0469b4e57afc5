// Estimates a column's number of distinct values, in the form that Puffin statistics store.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace bergy {

/// Estimates how many distinct values there are, in the form of Apache DataSketches' Theta sketch.
/// It keeps the 4,096 smallest hashes, which gives an error of about 1.6%.
class ThetaSketch {
 public:
  /// As in that library, no bytes are no value.
  void add(std::string_view bytes);
  int64_t estimate();
  /// Compact and ordered, in serial version 3.
  std::string to_bytes();

 private:
  static constexpr uint64_t kKeepsAll = INT64_MAX;
  void trim();

  /// Only hashes below it are kept.
  uint64_t theta_ = kKeepsAll;
  std::vector<uint64_t> hashes_;
};

}  // namespace bergy
