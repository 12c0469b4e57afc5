#include "data/write/extremes.h"

#include <bit>
#include <cmath>
#include <limits>
#include <tuple>

#include "base/vectorized.h"
#include "bergy/spec/values.h"
#include "data/write/pieces.h"

namespace bergy::data {
namespace {

template <typename Integer>
std::pair<Integer, Integer> integer_extremes(std::span<const Integer> piece) {
  return vectorized([piece] {
    Integer lower = piece.front();
    Integer upper = lower;
    for (const Integer value : piece) {
      lower = std::min(lower, value);
      upper = std::max(upper, value);
    }
    return std::pair(lower, upper);
  });
}

/// Compares them as integers, which puts -0.0 first and needs no branch.
template <typename Float>
Extremes float_extremes(std::span<const Float> piece) {
  using Bits = std::conditional_t<sizeof(Float) == 4, int32_t, int64_t>;
  static constexpr Bits kHighest = std::numeric_limits<Bits>::max();
  const auto flip_negative = [](Bits bits) { return bits < 0 ? bits ^ kHighest : bits; };
  const auto [least, greatest, nans] = vectorized([piece, flip_negative] {
    Bits lower = kHighest;
    Bits upper = ~kHighest;
    Bits count = 0;
    for (const Float value : piece) {
      const Bits rank = flip_negative(std::bit_cast<Bits>(value));
      const Bits nan = std::isnan(value) ? -1 : 0;
      count -= nan;
      lower = std::min<Bits>(lower, (rank & ~nan) | (kHighest & nan));
      upper = std::max<Bits>(upper, (rank & ~nan) | (~kHighest & nan));
    }
    return std::tuple(lower, upper, count);
  });
  if (nans == std::ssize(piece)) return {.nans = nans};
  return {double{std::bit_cast<Float>(flip_negative(least))},
          double{std::bit_cast<Float>(flip_negative(greatest))}, nans};
}

/// Most values are told apart by a number: their first 15 bytes, and then their length up to 16.
Extremes byte_extremes(std::span<const std::string_view> piece) {
  static constexpr size_t kKeyBytes = sizeof(Unsigned128);
  const auto key_of = [end = end_of(piece)](std::string_view value) {
    const Unsigned128 stored = leading_bytes(value, end);
    const Unsigned128 bytes = (Unsigned128{__builtin_bswap64(static_cast<uint64_t>(stored))} << 64) |
                              __builtin_bswap64(static_cast<uint64_t>(stored >> 64));
    const size_t length = std::min(value.size(), kKeyBytes);
    return (bytes & ~(~Unsigned128{0} >> (8 * std::min(length, kKeyBytes - 1)))) | length;
  };
  std::string_view lower = piece.front();
  std::string_view upper = lower;
  Unsigned128 lower_key = key_of(lower);
  Unsigned128 upper_key = lower_key;
  for (const std::string_view value : piece) {
    const Unsigned128 key = key_of(value);
    const Unsigned128 is_cut = value.size() >= kKeyBytes ? 1 : 0;
    if (key < lower_key + is_cut && value < lower) std::tie(lower, lower_key) = std::tie(value, key);
    if (key + is_cut > upper_key && value > upper) std::tie(upper, upper_key) = std::tie(value, key);
  }
  return {std::string(lower), std::string(upper)};
}

}  // namespace

void Extremes::add(const Extremes& other) {
  nans += other.nans;
  if (other.lower.is_null()) return;
  if (lower.is_null() || compare_bounds(other.lower, lower) < 0) lower = other.lower;
  if (upper.is_null() || compare_bounds(other.upper, upper) > 0) upper = other.upper;
}

template <typename Element>
Extremes extremes_of(std::span<const Element> piece, const Type& type) {
  if constexpr (std::is_same_v<Element, std::string_view>) {
    return byte_extremes(piece);
  } else if constexpr (std::is_floating_point_v<Element>) {
    return float_extremes(piece);
  } else if constexpr (std::is_same_v<Element, Int128>) {
    const auto [lower, upper] = integer_extremes(piece);
    return {Decimal{lower, type.scale()}, Decimal{upper, type.scale()}};
  } else {
    const auto [lower, upper] = integer_extremes(piece);
    return {lower, upper};
  }
}

template Extremes extremes_of(std::span<const bool>, const Type&);
template Extremes extremes_of(std::span<const int32_t>, const Type&);
template Extremes extremes_of(std::span<const int64_t>, const Type&);
template Extremes extremes_of(std::span<const float>, const Type&);
template Extremes extremes_of(std::span<const double>, const Type&);
template Extremes extremes_of(std::span<const Int128>, const Type&);
template Extremes extremes_of(std::span<const std::string_view>, const Type&);

Extremes find_extremes(const arrow::Array& values, const Type& type) {
  Extremes found;
  std::vector<int32_t> storage;
  const Slots slots = present_rows(values, 0, values.length(), storage);
  visit_values(values, [&](auto get) {
    for_each_piece(get, slots, [&](auto piece) { found.add(extremes_of(piece, type)); });
  });
  return found;
}

}  // namespace bergy::data
