#include "cli/load/upsert_flags.h"

#include <map>

#include "base/formatted.h"
#include "base/text.h"
#include "cli/flags.h"
#include "cli/output/console.h"

namespace bergy::cli {
namespace {

int64_t parse_remembered_ms(std::string_view text) {
  if (text == "0") return 0;
  static const std::map<char, int64_t> kUnitMs{
      {'s', 1000}, {'m', 60'000}, {'h', 3'600'000}, {'d', 86'400'000}};
  const auto unit = kUnitMs.find(text.back());
  const int64_t count = parse_integer(text.substr(0, text.size() - 1)).value_or(-1);
  int64_t ms = 0;
  if (unit == kUnitMs.end() || count < 0 || __builtin_mul_overflow(count, unit->second, &ms))
    throw UsageError(formatted("--remember takes a time such as 90m, 12h or 30d, or 0, and not '{}'", text));
  return ms;
}

}  // namespace

std::optional<UpsertOptions> upsert_options(const UpsertFlags& flags) {
  if (!flags.is_upsert) return std::nullopt;
  UpsertOptions options{.keys = split_list(flags.keys),
                        .operation_column = flags.operation_column,
                        .ordering_column = flags.ordering_column,
                        .equality_deletes = flags.equality_deletes,
                        .skip_unchanged = !flags.rewrites_unchanged};
  if (!flags.missing_columns.empty())
    options.missing_columns = flags.missing_columns == "keep" ? MissingColumns::kKeep : MissingColumns::kNull;
  if (!flags.remember.empty()) options.remember_ms = parse_remembered_ms(flags.remember);
  return options;
}

}  // namespace bergy::cli
