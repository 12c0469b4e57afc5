#include "base/formatted.h"

namespace bergy {

std::string formatted_from(std::string_view pattern, std::format_args values) {
  return std::vformat(pattern, values);
}

}  // namespace bergy
