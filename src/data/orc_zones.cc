#include "data/orc_zones.h"

#include <dlfcn.h>
#include <orc/Type.hh>

#include <cstdlib>
#include <filesystem>
#include <mutex>

namespace bergy::data {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSystemZones = "/usr/share/zoneinfo";

bool has_zones(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "GMT", ignored);
}

fs::path folder_that_orc_uses() {
  if (const char* folder = std::getenv("TZDIR")) return folder;
  if (const char* prefix = std::getenv("CONDA_PREFIX")) return fs::path(prefix) / "share/zoneinfo";
  return kSystemZones;
}

fs::path folder_installed_with_orc() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&orc::createStructType), &library) == 0) return {};
  return fs::path(library.dli_fname).parent_path().parent_path() / "share/zoneinfo";
}

}  // namespace

void find_orc_time_zones() {
  static std::once_flag once;
  std::call_once(once, [] {
    for (const fs::path& folder : {folder_installed_with_orc(), fs::path(kSystemZones)}) {
      if (!has_zones(folder_that_orc_uses()) && has_zones(folder)) setenv("TZDIR", folder.c_str(), 1);
    }
  });
}

}  // namespace bergy::data
