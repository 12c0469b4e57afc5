// Caps how deeply types may nest, and how long a fixed may be.
#pragma once

namespace bergy {

/// Of structs, lists and maps inside each other. Everything that walks a type recurses.
inline constexpr int kMaxTypeDepth = 100;
/// Even a NULL takes this much memory.
inline constexpr int kMaxFixedLength = 1 << 20;

}  // namespace bergy
