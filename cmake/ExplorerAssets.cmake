# Builds the files of the web explorer into the program. It runs while configuring, so that the linter finds the header.
file(GLOB assets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/server/explorer/web/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})

set(entries "")
foreach(asset ${assets})
  cmake_path(GET asset FILENAME name)
  file(READ ${asset} text)
  string(APPEND entries "{\"${name}\", R\"asset(${text})asset\"},\n")
endforeach()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/explorer_assets.h @ONLY CONTENT [[
#pragma once
#include <string_view>
struct ExplorerAsset { std::string_view name; std::string_view text; };
inline constexpr ExplorerAsset kExplorerAssets[] = {
@entries@};
]])
