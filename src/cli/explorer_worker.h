// The process that `bergy serve` starts for each of the explorer's questions that needs SQL.
#pragma once

namespace bergy::cli {

/// It is not for users, so the help and the shells' completions do not have it.
inline constexpr const char* kExplorerWorkerCommand = "explorer-worker";

[[noreturn]] void run_explorer_worker();

}  // namespace bergy::cli
