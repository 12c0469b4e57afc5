// Receives a result of which only the first rows may be wanted, as on a screen.
#pragma once

#include <cstdint>
#include <string_view>

#include "sql/session/session.h"

namespace bergy::sql {

/// The stage under which `SessionOptions::progress` hears of a query.
inline constexpr std::string_view kQueryStage = "running";

/// It is asked before each run of a query's rows. Those of SHOW and of procedures come all at once.
class PartialHandler : public ResultHandler {
 public:
  enum class Wanted : uint8_t {
    kRows,
    /// The query goes on, but its rows are not turned into text.
    kCount,
    /// The statement ends here, and without a failure.
    kNothing,
  };

  virtual Wanted wanted() const = 0;
  /// In place of `rows`, for Wanted::kCount.
  virtual void count(int64_t /*rows*/) {}
};

}  // namespace bergy::sql
