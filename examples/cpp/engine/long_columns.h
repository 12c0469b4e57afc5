// The engine's rows, which are columns of longs, and their way into bergy through Arrow's C interface.
#pragma once

#include <bergy/batch_stream.h>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

struct LongColumn {
  std::string name;
  std::vector<int64_t> values;
};

namespace exporting {

/// Arrow's structs for one batch. The stream, and each struct that it hands out, share it.
struct Batch {
  std::vector<LongColumn> columns;
  std::vector<std::array<const void*, 2>> buffers;
  std::vector<ArrowSchema> fields;
  std::vector<ArrowArray> arrays;
  std::vector<ArrowSchema*> field_pointers;
  std::vector<ArrowArray*> array_pointers;
  const void* no_nulls = nullptr;
  bool is_given = false;
};
using Share = std::shared_ptr<Batch>;

template <typename Struct>
void release(Struct* self) {
  delete static_cast<Share*>(self->private_data);
  self->release = nullptr;
}

inline int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
  const Share& batch = *static_cast<Share*>(stream->private_data);
  *out = {.format = "+s",
          .name = "",
          .n_children = std::ssize(batch->fields),
          .children = batch->field_pointers.data(),
          .release = release,
          .private_data = new Share(batch)};
  return 0;
}

inline int get_next(ArrowArrayStream* stream, ArrowArray* out) {
  const Share& batch = *static_cast<Share*>(stream->private_data);
  *out = {};
  if (std::exchange(batch->is_given, true)) return 0;
  *out = {.length = batch->arrays.front().length,
          .n_buffers = 1,
          .n_children = std::ssize(batch->arrays),
          .buffers = &batch->no_nulls,
          .children = batch->array_pointers.data(),
          .release = release,
          .private_data = new Share(batch)};
  return 0;
}

}  // namespace exporting

/// The columns must be of one length.
inline bergy::BatchStream to_stream(std::vector<LongColumn> columns) {
  using namespace exporting;
  const Share batch = std::make_shared<Batch>(Batch{std::move(columns)});
  for (const LongColumn& column : batch->columns) batch->buffers.push_back({nullptr, column.values.data()});
  for (size_t i = 0; i < batch->columns.size(); ++i) {
    batch->fields.push_back({.format = "l", .name = batch->columns[i].name.c_str(), .release = release});
    batch->arrays.push_back({.length = std::ssize(batch->columns[i].values),
                             .n_buffers = 2,
                             .buffers = batch->buffers[i].data(),
                             .release = release});
  }
  for (ArrowSchema& field : batch->fields) batch->field_pointers.push_back(&field);
  for (ArrowArray& array : batch->arrays) batch->array_pointers.push_back(&array);
  ArrowArrayStream stream{get_schema, get_next, [](ArrowArrayStream*) -> const char* { return nullptr; },
                          release, new Share(batch)};
  return bergy::BatchStream(&stream);
}
