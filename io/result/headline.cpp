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
  const auto last_value = [&](const std::string& name) {
    const auto named = [&](const Column& column) { return column.name == name; };
    const Column& column = *std::find_if(columns.all().begin(), columns.all().end(), named);
    double value = 0;
    reader.read(column, {layout.times.size() - 1, layout.times.size()}, &value);
    return column.type == Type::int64 ? static_cast<double>(std::bit_cast<std::int64_t>(value)) : value;
  };
  for (const Variable& path : layout.paths) {
    if (!path.axes.empty() || headlines.size() == most) continue;
    if (has_summary(layout))
      headlines.push_back({path.name, last_value("summary/mean/" + path.name), last_value("summary/sd/" + path.name)});
    else
      headlines.push_back({path.name, last_value(path.name)});
  }
  return headlines;
}

}  // namespace clockrace
