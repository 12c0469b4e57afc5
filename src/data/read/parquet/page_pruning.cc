#include "data/read/parquet/page_pruning.h"

#include <parquet/page_index.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/shortcuts.h"
#include "bergy/spec/schemas.h"
#include "data/read/parquet/chunk_statistics.h"
#include "data/read/parquet/parquet_pruning.h"
#include "data/read/parquet/variant_columns.h"

namespace bergy::data {
namespace {

/// Fewer are decoded sooner than their index.
constexpr int64_t kFewestRowsToPrune = 4096;

/// What is known of each page of a column, by its first row. Empty if nothing is.
using PageRanges = std::map<int64_t, ValueRange>;

template <typename Parse>
auto parse_index(const ParquetSource& source, const Module& module,
                 std::optional<parquet::IndexLocation> place, const Parse& parse) {
  InputFile& file = *source.input;
  decltype(parse(std::string())) index;
  if (!place || place->offset < 0 || place->length <= 0 || place->length > file.size() - place->offset)
    return index;
  std::string bytes(place->length, '\0');
  file.read_at(place->offset, bytes);
  if (const auto& cipher = source.footer->cipher) bytes = std::string(cipher->open(module, bytes));
  try {
    index = parse(bytes);
  } catch (const parquet::ParquetException&) {
    // The rows can be read without it.
  }
  return index;
}

PageRanges read_page_ranges(const ParquetSource& source, int row_group, int leaf, const Type& type) {
  const Chunk chunk(*source.footer, row_group, leaf);
  // A writer that gave the chunk no bounds has been known to fill the index with made-up ones.
  if (chunk.column.max_repetition_level() > 0 || range_from_statistics(chunk, type).lower.is_null())
    return {};
  const auto offsets =
      parse_index(source, {Module::Kind::kOffsetIndex, row_group, leaf},
                  chunk.metadata->GetOffsetIndexLocation(), [&](const std::string& bytes) {
                    return parquet::OffsetIndex::Make(bytes.data(), bytes.size(), source.properties);
                  });
  if (!offsets || offsets->page_locations().size() < 2) return {};
  const auto index = parse_index(source, {Module::Kind::kColumnIndex, row_group, leaf},
                                 chunk.metadata->GetColumnIndexLocation(), [&](const std::string& bytes) {
                                   return parquet::ColumnIndex::Make(chunk.column, bytes.data(), bytes.size(),
                                                                     source.properties);
                                 });
  const std::vector<parquet::PageLocation>& pages = offsets->page_locations();
  if (!index || index->null_pages().size() != pages.size() || pages.front().first_row_index != 0) return {};

  PageRanges ranges;
  for (size_t page = 0; page < pages.size(); ++page) {
    const int64_t first = pages[page].first_row_index;
    const int64_t end = page + 1 < pages.size() ? pages[page + 1].first_row_index
                                                : source.footer->row_groups[row_group].row_count;
    if (end <= first) return {};
    const int64_t nulls = index->has_null_counts() ? index->null_counts().at(page) : -1;
    ValueRange range{.may_have_null = nulls != 0, .may_have_nan = is_floating_point(type)};
    if (!index->null_pages()[page]) {
      set_bounds(range, index->encoded_min_values().at(page), index->encoded_max_values().at(page), chunk,
                 type);
    } else if (nulls == end - first) {
      range.may_have_ordinary = range.may_have_nan = false;
    } else {
      range = {};
    }
    ranges.emplace(first, std::move(range));
  }
  return ranges;
}

PageRanges page_ranges_of_part(const ParquetSource& source, const FileColumn& root, int row_group,
                               const VariantPart& part) {
  const std::optional<TypedLeaf> leaf = typed_leaf(*source.footer, root, row_group, part);
  if (!leaf || part.role == VariantPart::Role::kUnconverted)
    return {{0, range_of_part(*source.footer, root, row_group, part)}};
  PageRanges ranges = read_page_ranges(source, row_group, leaf->index, leaf->type);
  for (auto& [first, range] : ranges) range = range_of(part, leaf->stored, range);
  return ranges;
}

void collect_tests(const Filter& filter, std::vector<const Filter*>& tests) {
  if (filter.children.empty()) tests.push_back(&filter);
  for (const Filter& child : filter.children) collect_tests(child, tests);
}

}  // namespace

std::vector<RowRange> rows_of_matching_pages(const ParquetSource& source, const FileColumn& root,
                                             int row_group, const Filter& filter,
                                             std::span<const VariantPart> parts) {
  const int64_t row_count = source.footer->row_groups[row_group].row_count;
  // A remote file's chunks are fetched whole, and its index would cost one more request.
  if (filter.is_always() || row_count < kFewestRowsToPrune || source.input->is_remote() ||
      !is_enabled(Shortcut::kPagePruning))
    return {{0, row_count}};

  std::vector<const Filter*> tests;
  collect_tests(filter, tests);
  std::map<int32_t, std::pair<Type, PageRanges>> by_field;
  std::set<int64_t> starts{0, row_count};
  for (const Filter* test : tests) {
    const FileColumn* column = column_with_statistics(root, test->field_id);
    const VariantPart* part = find_part(parts, test->field_id);
    if ((column == nullptr && part == nullptr) || by_field.contains(test->field_id) ||
        row_group_matches_whole(source, root, row_group, *test))
      continue;
    PageRanges ranges = part != nullptr ? page_ranges_of_part(source, root, row_group, *part)
                                        : read_page_ranges(source, row_group, column->index, test->type);
    for (const auto& [first, range] : ranges) starts.insert(first);
    by_field.try_emplace(test->field_id, test->type, std::move(ranges));
  }

  // The pages of different columns start at different rows, so each stretch between any two starts is judged.
  std::vector<RowRange> matching;
  for (auto start = starts.begin(); *start < row_count; ++start) {
    const bool is_wanted = may_match(filter, [&](const Filter& test) {
      const auto known = by_field.find(test.field_id);
      if (known == by_field.end() || known->second.first != test.type || known->second.second.empty())
        return ValueRange();
      return std::prev(known->second.second.upper_bound(*start))->second;
    });
    if (is_wanted) matching.push_back({*start, *std::next(start) - *start});
  }
  return matching;
}

}  // namespace bergy::data
