// Passes a message that is no failure to the user's handler.
#pragma once

#include <string>

#include "bergy/warnings.h"

namespace bergy {

/// Tells the user of something that is no failure, through the current Runtime's handler.
void warn(const std::string& message);

}  // namespace bergy
