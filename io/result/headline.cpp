#include <clockrace/io/result/headline.hpp>

#include <clockrace/io/result/column_file.hpp>

#include <bit>

namespace clockrace {

std::vector<Headline> read_headlines(const ResultLayout& layout, const RunOptions& options, std::size_t most) {
  std::vector<Headline> headlines;
  if (options.shard.count > 0 || layout.times.empty() || (options.summary_only && !has_summary(layout)))
    return headlines;
  const ResultColumns columns(layout, options.summary_only, false);
  ColumnReader reader(options.output);
  const auto last_total = [&](const std::string& name, std::size_t elements) {
    const auto named = [&](const Column& column) { return column.name == name; };
    const Column& column = *std::find_if(columns.all().begin(), columns.all().end(), named);
    std::vector<double> values(elements);
    reader.read(column, {(layout.times.size() - 1) * elements, layout.times.size() * elements}, values.data());
    double total = 0;
    for (const double value : values)
      total += column.type == Type::int64 ? static_cast<double>(std::bit_cast<std::int64_t>(value)) : value;
    return total;
  };
  const bool summarised = has_summary(layout);
  for (const Variable& path : std::span(layout.paths).first(std::min(most, layout.paths.size()))) {
    headlines.push_back(
        {path.name, path.elements, last_total((summarised ? "summary/mean/" : "") + path.name, path.elements)});
    if (summarised && path.elements == 1) headlines.back().sd = last_total("summary/sd/" + path.name, 1);
  }
  return headlines;
}

}  // namespace clockrace
