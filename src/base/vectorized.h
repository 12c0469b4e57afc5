// Runs a tight loop with the wider instructions of the processor at hand.
#pragma once

#include <cstdint>
#include <cstring>

namespace bergy {

#ifdef __x86_64__
template <typename Work>
[[gnu::target("avx2,bmi,bmi2,popcnt"), gnu::flatten]] auto with_avx2(const Work& work) {
  return work();
}
#endif

/// `work` is compiled twice, with the calls in it that are inlined, so keep it to one loop. It should capture
/// by value: what it reaches through a reference may be loaded again at each step.
template <typename Work>
auto vectorized(const Work& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) return with_avx2(work);
#endif
  return work();
}

/// From any alignment, in the machine's byte order.
template <typename Number>
Number load_unaligned(const void* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

}  // namespace bergy
