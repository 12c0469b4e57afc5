#include "bergy/engine/task_codec.h"

#include <unordered_map>

#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
#include "format/avro/binary.h"

namespace bergy {
namespace {

enum class ValueTag : uint8_t { kNull, kBool, kInteger, kDouble, kDecimal, kBytes };

// One list of the members serves both directions.
template <typename File, typename Codec>
void code_file(File& file, Codec& codec) {
  codec(file.content, file.format, file.path, file.spec_id, file.partition, file.record_count,
        file.file_size_in_bytes, file.stats, file.split_offsets, file.equality_ids, file.sort_order_id,
        file.key_metadata, file.data_sequence_number, file.file_sequence_number, file.first_row_id,
        file.referenced_data_file, file.content_offset, file.content_size_in_bytes);
}

template <typename Column, typename Codec>
void code_column(Column& column, Codec& codec) {
  codec(column.field_id, column.size_in_bytes, column.value_count, column.null_count, column.nan_count,
        column.lower_bound, column.upper_bound);
}

template <typename Number>
concept Countable = std::is_integral_v<Number> || std::is_enum_v<Number>;

class TaskEncoder {
 public:
  explicit TaskEncoder(std::string& bytes) : out_(bytes) { out_.write_bytes(BERGY_VERSION); }

  void operator()(const auto&... members) { (write(members), ...); }

 private:
  void write(Countable auto number) { out_.write_long(static_cast<int64_t>(number)); }
  void write(std::string_view bytes) { out_.write_bytes(bytes); }
  void write(const std::string& bytes) { out_.write_bytes(bytes); }
  void write(const DataFile& file) { code_file(file, *this); }
  void write(const Filter& filter) {
    (*this)(filter.op, filter.field_id, to_json(Schema{{{.name = "tested", .type = filter.type}}}),
            filter.values, filter.children);
  }

  template <typename Item>
  void write(const std::optional<Item>& item) {
    write(item.has_value());
    if (item) write(*item);
  }

  template <typename Item>
  void write(const std::vector<Item>& items) {
    write(items.size());
    for (const Item& item : items) write(item);
  }

  void write(const FileStats& stats) {
    write(stats.size());
    for (size_t i = 0; i < stats.size(); ++i) {
      const ColumnStats column = stats[i];
      code_column(column, *this);
    }
  }

  void write(const Value& value) {
    if (value.is_null()) return write(ValueTag::kNull);
    if (value.is_bool()) return (*this)(ValueTag::kBool, value.as_bool());
    if (value.is_integer()) return (*this)(ValueTag::kInteger, value.as_integer());
    if (value.is_double()) return (*this)(ValueTag::kDouble, std::bit_cast<int64_t>(value.as_double()));
    if (value.is_bytes()) return (*this)(ValueTag::kBytes, value.as_bytes());
    (*this)(ValueTag::kDecimal, decimal_to_bytes(value.as_decimal().unscaled), value.as_decimal().scale);
  }

  avro::Encoder out_;
};

class TaskDecoder {
 public:
  explicit TaskDecoder(std::string_view bytes) : in_(bytes) {
    if (const std::string_view version = in_.read_bytes(); version != BERGY_VERSION) {
      throw UnsupportedError(formatted("this is bergy {}, and cannot take a task from bergy {}",
                                       BERGY_VERSION, version.substr(0, 20)));
    }
  }

  void operator()(auto&... members) { (read(members), ...); }

  template <typename Item>
  Item next() {
    Item item{};
    read(item);
    return item;
  }

  size_t next_count() {
    const auto count = next<size_t>();
    if (count > in_.remaining()) throw CorruptFileError("a task is cut short");
    return count;
  }

 private:
  template <Countable Number>
  void read(Number& number) {
    number = static_cast<Number>(in_.read_long());
  }
  void read(std::string_view& bytes) { bytes = in_.read_bytes(); }
  void read(std::string& bytes) { bytes = in_.read_bytes(); }
  void read(DataFile& file) { code_file(file, *this); }
  void read(Filter& filter) {
    (*this)(filter.op, filter.field_id);
    filter.type = parse_schema(next<std::string_view>()).fields.at(0).type;
    (*this)(filter.values, filter.children);
  }

  template <typename Item>
  void read(std::optional<Item>& item) {
    if (next<bool>()) item = next<Item>();
  }

  template <typename Item>
  void read(std::vector<Item>& items) {
    for (size_t count = next_count(); count > 0; --count) items.push_back(next<Item>());
  }

  void read(FileStats& stats) {
    for (size_t count = next_count(); count > 0; --count) {
      ColumnStats column;
      code_column(column, *this);
      stats.add(column);
    }
  }

  void read(Value& value) {
    switch (next<ValueTag>()) {
      case ValueTag::kNull: return;
      case ValueTag::kBool: value = next<bool>(); return;
      case ValueTag::kInteger: value = next<int64_t>(); return;
      case ValueTag::kDouble: value = std::bit_cast<double>(next<int64_t>()); return;
      case ValueTag::kBytes: value = next<std::string>(); return;
      case ValueTag::kDecimal:
        value = Decimal{decimal_from_bytes(next<std::string_view>()), next<int>()};
        return;
    }
    throw CorruptFileError("a task has a value of an unknown kind");
  }

  avro::Decoder in_;
};

}  // namespace

std::string encode_tasks(std::span<const ScanTask> tasks) {
  std::string bytes;
  TaskEncoder out(bytes);
  out(tasks.size());
  std::unordered_map<const DataFile*, size_t> numbers;
  for (const ScanTask& task : tasks) {
    out(task.file, task.deletes.size());
    for (const auto& deletes : task.deletes) {
      const auto [number, is_new] = numbers.try_emplace(deletes.get(), numbers.size());
      out(number->second);
      if (is_new) out(*deletes);
    }
  }
  return bytes;
}

std::vector<ScanTask> decode_tasks(std::string_view bytes) {
  TaskDecoder in(bytes);
  std::vector<ScanTask> tasks;
  std::vector<std::shared_ptr<const DataFile>> seen;
  for (size_t left = in.next_count(); left > 0; --left) {
    ScanTask& task = tasks.emplace_back(in.next<DataFile>());
    for (size_t count = in.next_count(); count > 0; --count) {
      const auto number = in.next<size_t>();
      if (number > seen.size()) throw CorruptFileError("a task names a delete file that it lacks");
      if (number == seen.size()) seen.push_back(std::make_shared<const DataFile>(in.next<DataFile>()));
      task.deletes.push_back(seen[number]);
    }
  }
  return tasks;
}

std::string encode_part(const TaskPart& part) {
  std::string bytes;
  TaskEncoder out(bytes);
  out(encode_tasks({&part.task, 1}), part.range.begin, part.range.end, part.residual);
  return bytes;
}

TaskPart decode_part(std::string_view bytes) {
  TaskDecoder in(bytes);
  std::vector<ScanTask> tasks = decode_tasks(in.next<std::string_view>());
  if (tasks.size() != 1) throw CorruptFileError("a task's part does not have one task");
  TaskPart part{std::move(tasks.front())};
  in(part.range.begin, part.range.end, part.residual);
  return part;
}

std::string encode_files(std::span<const DataFile> files) {
  std::string bytes;
  TaskEncoder out(bytes);
  out(files.size());
  for (const DataFile& file : files) out(file);
  return bytes;
}

std::vector<DataFile> decode_files(std::string_view bytes) {
  return TaskDecoder(bytes).next<std::vector<DataFile>>();
}

}  // namespace bergy
