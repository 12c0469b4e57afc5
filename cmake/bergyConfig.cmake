# find_package(bergy) defines the target bergy::bergy.
if(TARGET bergy::bergy)
  return()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/bergyTargets.cmake")

# The archive and conda come with the C++ runtime that bergy needs, which may be newer than the compiler's own.
get_filename_component(bergy_RUNTIME "${CMAKE_CURRENT_LIST_DIR}/../../libstdc++.so.6" ABSOLUTE)
if(EXISTS "${bergy_RUNTIME}")
  set_property(TARGET bergy::bergy APPEND PROPERTY INTERFACE_LINK_LIBRARIES "${bergy_RUNTIME}")
endif()
