#pragma once

namespace bergy::format {

/// Of structs, lists and maps inside each other. Everything that walks a type recurses.
inline constexpr int kMaxTypeDepth = 100;
/// Even a NULL takes this much memory.
inline constexpr int kMaxFixedLength = 1 << 20;

}  // namespace bergy::format
