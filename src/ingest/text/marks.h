// Finds the few characters that give a text its structure, 64 bytes at a time.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace bergy::ingest {

/// It is quickest if each search starts a little after the last.
template <size_t kCount>
class Marks {
 public:
  Marks(std::string_view text, std::array<char, kCount> marks)
      : text_(text), marks_(marks), bits_(bits_in(text, marks)) {}

  /// The position of the first at or after `from`, or else the text's size.
  [[gnu::always_inline]] size_t next(size_t from) {
    if (const size_t passed = from - window_; passed < kWindowBytes) {
      if (const uint64_t rest = bits_ >> passed; rest != 0) return from + std::countr_zero(rest);
      from = window_ + kWindowBytes;
    }
    for (; from < text_.size(); from += kWindowBytes) {
      window_ = from;
      bits_ = bits_in({text_.data() + from, text_.size() - from}, marks_);
      if (bits_ != 0) return from + std::countr_zero(bits_);
    }
    return text_.size();
  }

 private:
  static constexpr size_t kWindowBytes = 64;

  /// For the start of the text. It sees no member, so that a local copy of them can stay in registers.
  [[gnu::noinline]] static uint64_t bits_in(std::string_view text, std::array<char, kCount> marks) {
    uint64_t bits = 0;
#ifdef __SSE2__
    if (text.size() >= kWindowBytes) {
      for (size_t at = 0; at < kWindowBytes; at += sizeof(__m128i)) {
        const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(&text[at]));
        __m128i found = _mm_setzero_si128();
        for (const char mark : marks) found = _mm_or_si128(found, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(mark)));
        bits |= static_cast<uint64_t>(_mm_movemask_epi8(found)) << at;
      }
      return bits;
    }
#endif
    for (size_t at = 0; at < std::min(kWindowBytes, text.size()); ++at)
      bits |= uint64_t{std::ranges::count(marks, text[at]) != 0} << at;
    return bits;
  }

  std::string_view text_;
  std::array<char, kCount> marks_;
  /// A bit for each byte from `window_` on.
  uint64_t bits_;
  size_t window_ = 0;
};

}  // namespace bergy::ingest
