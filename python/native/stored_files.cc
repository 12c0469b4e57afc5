// Gives Python a table's storage, its manifests, and the files that those list.
#include "native/stored_files.h"

#include "base/formatted.h"
#include "bergy/engine/table_folders.h"
#include "bergy/engine/task_codec.h"
#include "bergy/spec/manifests.h"
#include "native/handles.h"
#include "native/rows.h"

namespace bergy::python {
namespace {

/// A file that is being written. Unless it is closed, it is removed.
class NewFile {
 public:
  explicit NewFile(std::unique_ptr<OutputFile> file) : file_(std::move(file)) {}

  template <typename Step>
  void run(const Step& step) {
    call([&] {
      const std::scoped_lock lock(mutex_);
      if (!file_) throw InvalidInputError("the file is closed");
      step(file_);
    });
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<OutputFile> file_;
};

/// Keeps the storage that its file was opened from.
struct OpenFile {
  std::shared_ptr<FileIO> io;
  std::shared_ptr<InputFile> file;
};

nb::bytes read_range(const OpenFile& opened, int64_t offset, size_t size) {
  std::string bytes(size, '\0');
  call([&] { opened.file->read_at(offset, bytes); });
  return to_bytes(bytes);
}

std::shared_ptr<NewFile> create_file(const Version& version, const std::string& location, bool overwrites) {
  return call([&] {
    FileIO& io = *version.state.io;
    if (io.exists(location)) {
      if (!overwrites) throw AlreadyExistsError(formatted("{} exists already", location));
      io.remove(location);
    }
    return std::make_shared<NewFile>(io.create(location));
  });
}

std::vector<ManifestFile> manifests_of(const Version& version, int64_t snapshot_id) {
  const Snapshot* snapshot = version.state.metadata->find_snapshot(snapshot_id);
  if (snapshot == nullptr)
    throw NotFoundError(formatted("{} has no snapshot {}", version.state.name, snapshot_id));
  return call([&] { return load_manifests(version.state, *snapshot); });
}

nb::object bytes_or_none(std::optional<std::string_view> bytes) {
  return bytes ? nb::object(to_bytes(*bytes)) : nb::none();
}

nb::tuple describe_manifest(const ManifestFile& it) {
  nb::list partitions;
  for (const PartitionSummary& field : it.partitions) {
    partitions.append(nb::make_tuple(field.contains_null, field.contains_nan,
                                     bytes_or_none(field.lower_bound), bytes_or_none(field.upper_bound)));
  }
  return nb::make_tuple(static_cast<int>(it.content), partitions, it.path, it.length, it.spec_id,
                        it.sequence_number, it.min_sequence_number, it.added_snapshot_id,
                        it.added_files_count, it.existing_files_count, it.deleted_files_count,
                        it.added_rows_count, it.existing_rows_count, it.deleted_rows_count);
}

/// The file, the statistics of each column, and the bytes by which a transaction takes it back.
nb::tuple describe_in_full(const DataFile& file, const TableMetadata& metadata) {
  nb::list columns;
  for (size_t i = 0; i < file.stats.size(); ++i) {
    const ColumnStats it = file.stats[i];
    columns.append(nb::make_tuple(it.field_id, it.size_in_bytes, it.value_count, it.null_count, it.nan_count,
                                  bytes_or_none(it.lower_bound), bytes_or_none(it.upper_bound)));
  }
  return nb::make_tuple(describe_file(file, metadata), columns, to_bytes(encode_files({&file, 1})));
}

nb::list entries_of(const Version& version, const ManifestFile& manifest) {
  std::vector<ManifestEntry> entries;
  call([&] {
    for_each_entry(version.state, manifest, {}, [&](ManifestEntry& entry) { entries.push_back(entry); });
  });
  nb::list described;
  for (const auto& [status, snapshot_id, file] : entries) {
    described.append(nb::make_tuple(static_cast<int>(status), snapshot_id, file.data_sequence_number,
                                    file.file_sequence_number,
                                    describe_in_full(file, *version.state.metadata)));
  }
  return described;
}

nb::list describe_written(const Version& version, const nb::bytes& list) {
  nb::list described;
  for (const DataFile& file : decode_files(view_of(list)))
    described.append(describe_in_full(file, *version.state.metadata));
  return described;
}

void bind_storage(nb::module_& module) {
  nb::class_<OpenFile>(module, "OpenFile")
      .def("size", [](const OpenFile& self) { return call([&] { return self.file->size(); }); })
      .def("read", read_range);
  nb::class_<NewFile>(module, "NewFile")
      .def("write",
           [](NewFile& self, const nb::bytes& bytes) {
             const std::string_view view = view_of(bytes);
             self.run([&](auto& file) { file->write(view); });
           })
      .def("close", [](NewFile& self) { self.run([](auto& file) { std::exchange(file, {})->close(); }); })
      .def("discard", [](NewFile& self) { self.run([](auto& file) { file.reset(); }); });

  module.def("open_file", [](const Version& version, const std::string& location) {
    const std::shared_ptr<FileIO>& io = version.state.io;
    return call([&] { return OpenFile{io, io->open(location, std::nullopt)}; });
  });
  module.def("create_file", create_file, nb::keep_alive<0, 1>());
  module.def("file_exists", [](const Version& version, const std::string& location) {
    return call([&] { return version.state.io->exists(location); });
  });
  module.def("remove_file", [](const Version& version, const std::string& location) {
    call([&] { version.state.io->remove(location); });
  });
}

}  // namespace

nb::tuple describe_file(const DataFile& file, const TableMetadata& metadata) {
  const std::vector<Field> fields = metadata.partition_fields(metadata.spec(file.spec_id));
  nb::list partition;
  for (size_t i = 0; i < fields.size(); ++i) partition.append(to_python(file.partition[i], fields[i].type));
  return nb::make_tuple(static_cast<int>(file.content), file.path, std::string(to_string(file.format)),
                        file.spec_id, nb::tuple(partition), file.record_count, file.file_size_in_bytes);
}

void bind_stored_files(nb::module_& module) {
  bind_storage(module);
  nb::class_<ManifestFile>(module, "Manifest").def("fields", describe_manifest);
  module.def("manifests_of", manifests_of);
  module.def("entries_of", entries_of);
  module.def("describe_written", describe_written);
  module.def("folders_of", [](const std::string& location, const Properties& properties) {
    TableMetadata metadata;
    metadata.location = location;
    metadata.properties = properties;
    return std::pair(data_folder_of(metadata), metadata_folder_of(metadata));
  });
}

}  // namespace bergy::python
