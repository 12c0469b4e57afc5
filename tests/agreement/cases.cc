#include "agreement/cases.h"

#include <algorithm>
#include <stdexcept>

#include "base/formatted.h"
#include "base/text.h"
#include "support/temp_dir.h"

namespace bergy::test {

std::vector<Case> cases_of(std::string_view kind) {
  std::vector<Case> cases;
  for (const std::string& line : split(read_file("tests/agreement/cases.txt"), '\n')) {
    Case fields = split(line, '|');
    for (std::string& field : fields) field = std::string(trim(field));
    if (!fields.empty() && fields.front() == kind) cases.emplace_back(fields.begin() + 1, fields.end());
  }
  if (cases.empty()) throw std::runtime_error(formatted("there is no case of the kind {}", kind));
  return cases;
}

std::string summary_of(Amounts rows) {
  constexpr size_t kMostListed = 10;
  if (rows.size() > kMostListed) {
    int64_t ids = 0;
    int64_t amounts = 0;
    for (const auto& [id, amount] : rows) {
      ids += id;
      amounts += amount;
    }
    return formatted("{} rows, {}, {}", rows.size(), ids, amounts);
  }
  std::ranges::sort(rows);
  std::vector<std::string> parts;
  for (const auto& [id, amount] : rows)
    parts.push_back(amount == 10 * id ? std::to_string(id) : formatted("{}:{}", id, amount));
  return parts.empty() ? "none" : join(parts, " ");
}

}  // namespace bergy::test
