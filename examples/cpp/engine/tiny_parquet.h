// The engine's own Parquet decoder. It knows required longs in uncompressed pages, and refuses the rest.
#pragma once

#include <bergy/error.h>
#include <bergy/storage/file_io.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tiny_parquet {

class Bytes {
 public:
  explicit Bytes(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  std::string_view take(size_t count) {
    if (count > rest_.size()) throw bergy::CorruptFileError("a Parquet file is cut short");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  /// Little-endian, of at most eight bytes.
  uint64_t number(size_t size) {
    uint64_t number = 0;
    std::memcpy(&number, take(size).data(), size);
    return number;
  }
  uint64_t varint() {
    uint64_t result = 0;
    for (uint64_t byte = 0x80, shift = 0; (byte & 0x80) != 0 && shift < 64; shift += 7) {
      byte = number(1);
      result |= (byte & 0x7F) << shift;
    }
    return result;
  }
  int64_t zigzag() {
    const uint64_t coded = varint();
    return static_cast<int64_t>((coded >> 1) ^ -(coded & 1));
  }

 private:
  std::string_view rest_;
};

/// A value in Thrift's compact protocol: a number, or the members of a struct or a list by their numbers.
struct Thrift {
  enum Kind : uint8_t {
    kTrue = 1,
    kFalse,
    kByte,
    kShort,
    kInt,
    kLong,
    kDouble,
    kBinary,
    kList,
    kStruct = 12
  };

  Thrift(Bytes& in, uint64_t kind) {
    if (kind == kByte || kind == kDouble) in.take(kind == kByte ? 1 : 8);
    if (kind == kShort || kind == kInt || kind == kLong) number = in.zigzag();
    if (kind == kBinary) in.take(in.varint());
    if (kind == kList) {
      const uint64_t head = in.number(1);
      const uint64_t count = head >> 4 == 15 ? in.varint() : head >> 4;
      for (uint64_t i = 0; i < count; ++i)
        add(static_cast<int64_t>(i), Thrift(in, std::max<uint64_t>(head & 15, kByte)));
    }
    for (int64_t id = 0; kind == kStruct;) {
      const uint64_t head = in.number(1);
      if (head == 0) break;
      id = head >> 4 == 0 ? in.zigzag() : id + static_cast<int64_t>(head >> 4);
      add(id, Thrift(in, head & 15));
    }
  }

  void add(int64_t id, Thrift member) {
    places.emplace(id, members.size());
    members.push_back(std::move(member));
  }
  const Thrift& operator[](int64_t id) const { return members[places.at(id)]; }

  int64_t number = 0;
  std::map<int64_t, size_t> places;
  std::vector<Thrift> members;
};

/// Appends the dictionary's values for indexes that come in runs, either repeated or packed into bits.
inline void decode_indexes(Bytes page, size_t end, const std::vector<int64_t>& dictionary,
                           std::vector<int64_t>& values) {
  const uint64_t width = page.number(1);
  if (width > 32) throw bergy::CorruptFileError("a Parquet page has indexes that are too wide");
  while (values.size() < end) {
    const uint64_t head = page.varint();
    if (head % 2 == 0) {
      values.resize(std::min(end, values.size() + (head / 2)), dictionary.at(page.number((width + 7) / 8)));
      continue;
    }
    const std::string_view bits = page.take(head / 2 * width);
    for (uint64_t item = 0; item < head / 2 * 8 && values.size() < end; ++item) {
      uint64_t index = 0;
      for (uint64_t bit = 0, at = item * width; bit < width; ++bit, ++at)
        index |= uint64_t{(static_cast<uint8_t>(bits[at / 8]) >> (at % 8)) & 1U} << bit;
      values.push_back(dictionary.at(index));
    }
  }
}

/// The numbers in brackets are those of the fields in parquet.thrift.
class File {
 public:
  explicit File(bergy::InputFile& input) : input_(input), footer_(read_footer()) {}

  std::vector<int64_t> read_column(size_t row_group, size_t column) const {
    constexpr int64_t kInt64 = 2, kDictionaryPage = 2, kPlain = 0, kIndexes = 8;
    const Thrift& chunk = footer_[4].members.at(row_group)[1].members.at(column)[3];
    const bool is_required = footer_[2].members.at(column + 1)[3].number == 0;
    if (chunk[1].number != kInt64 || chunk[4].number != 0 || !is_required)
      throw bergy::UnsupportedError("this engine reads only required longs that are not compressed");
    const std::string bytes = read(chunk[chunk.places.contains(11) ? 11 : 9].number, chunk[7].number);

    std::vector<int64_t> dictionary;
    std::vector<int64_t> values;
    for (Bytes pages(bytes); !pages.empty();) {
      const Thrift header(pages, Thrift::kStruct);
      Bytes page(pages.take(header[3].number));
      const bool is_dictionary = header[1].number == kDictionaryPage;
      const Thrift& details = header[is_dictionary ? 7 : 5];
      if (is_dictionary || details[2].number == kPlain) {
        for (int64_t i = 0; i < details[1].number; ++i)
          (is_dictionary ? dictionary : values).push_back(static_cast<int64_t>(page.number(8)));
      } else if (details[2].number == kIndexes) {
        decode_indexes(page, values.size() + details[1].number, dictionary, values);
      } else {
        throw bergy::UnsupportedError("this engine does not know a page's encoding");
      }
    }
    return values;
  }

 private:
  std::string read(int64_t offset, int64_t size) const {
    std::string bytes(size, '\0');
    input_.read_at(offset, bytes);
    return bytes;
  }
  Thrift read_footer() const {
    const auto size = static_cast<int64_t>(Bytes(read(input_.size() - 8, 4)).number(4));
    const std::string bytes = read(input_.size() - 8 - size, size);
    Bytes in(bytes);
    return {in, Thrift::kStruct};
  }

  bergy::InputFile& input_;
  Thrift footer_;
};

}  // namespace tiny_parquet
