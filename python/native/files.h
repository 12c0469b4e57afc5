// Gathers the data files that distributed workers wrote into one list.
#pragma once

#include "bergy/data_file.h"
#include "bergy/engine/task_codec.h"
#include "native/bindings.h"

namespace bergy::python {

/// The files that workers wrote, from their encoded lists.
inline std::vector<DataFile> gather_files(const std::vector<nb::bytes>& lists) {
  std::vector<DataFile> all;
  for (const nb::bytes& list : lists) {
    for (DataFile& file : decode_files(view_of(list))) all.push_back(std::move(file));
  }
  return all;
}

}  // namespace bergy::python
