#include "table/evolve/sort_text.h"

#include "base/text.h"

namespace bergy::table {
namespace {

/// Splits at the commas outside brackets and quotes.
std::vector<std::string_view> terms_of(std::string_view text) {
  std::vector<std::string_view> terms;
  int depth = 0;
  bool is_quoted = false;
  size_t start = 0;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || (text[i] == ',' && depth == 0 && !is_quoted)) {
      terms.push_back(trim(text.substr(start, i - start)));
      start = i + 1;
    } else if (text[i] == '`' || text[i] == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted) {
      depth += text[i] == '(' ? 1 : (text[i] == ')' ? -1 : 0);
    }
  }
  return terms;
}

SortTerm parse_sort_term(std::string_view text) {
  const auto take = [&](std::string_view word) {
    const bool is_there = to_lower(text).ends_with(word);
    if (is_there) text = trim(text.substr(0, text.size() - word.size()));
    return is_there;
  };
  const bool is_first = take(" nulls first");
  const bool is_last = !is_first && take(" nulls last");
  const bool descends = !take(" asc") && take(" desc");
  const PartitionTerm term = PartitionTerm::parse(text);
  return {term.column, term.transform, descends, is_first || (!is_last && !descends)};
}

}  // namespace

WrittenOrder parse_sort_order(std::string_view text) {
  constexpr std::string_view kZOrder = "zorder(";
  text = trim(text);
  WrittenOrder order{.is_z_order = to_lower(text).starts_with(kZOrder) && terms_of(text).size() == 1 &&
                                   text.ends_with(')')};
  if (order.is_z_order) text = text.substr(kZOrder.size(), text.size() - kZOrder.size() - 1);
  for (const std::string_view term : terms_of(text)) {
    order.terms.push_back(order.is_z_order ? SortTerm{PartitionTerm::parse(term).column}
                                           : parse_sort_term(term));
  }
  return order;
}

}  // namespace bergy::table
