#include "adbc/location.h"

#include <dlfcn.h>

#include <filesystem>

#include "bergy/error.h"

namespace bergy::adbc {

std::string driver_path() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&driver_path), &library) == 0)
    throw Error("the ADBC driver has no file");
  return std::filesystem::absolute(library.dli_fname).string();
}

}  // namespace bergy::adbc
