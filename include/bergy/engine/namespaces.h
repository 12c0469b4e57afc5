// The namespace that every catalog has, and how namespaces nest.
#pragma once

#include <algorithm>
#include <string_view>

#include "bergy/identifier.h"

namespace bergy {

inline constexpr std::string_view kDefaultNamespace = "default";

inline Namespace default_namespace() { return Namespace(std::vector{std::string(kDefaultNamespace)}); }

/// Whether it is `outer`, or lies below it.
inline bool is_within_namespace(const Namespace& name, const Namespace& outer) {
  return std::ranges::mismatch(outer.levels, name.levels).in1 == outer.levels.end();
}

}  // namespace bergy
