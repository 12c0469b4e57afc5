// Finds the driver's own file, for a driver manager to load.
#pragma once

#include <string>

namespace bergy::adbc {

std::string driver_path();

}  // namespace bergy::adbc
