#include <clockrace/io/report/headline.hpp>

#include <clockrace/io/report/estimates.hpp>
#include <clockrace/io/report/notes.hpp>
#include <clockrace/io/result/column_file.hpp>

#include <algorithm>
#include <bit>
#include <numeric>

namespace clockrace {
namespace {

// Reads the first scenario's last sample, without the cost of listing a file's arrays.
class LastSample {
 public:
  LastSample(const ResultLayout& layout, const RunOptions& options)
      : times_(layout.times.size()), columns_(layout, options.summary_only, false), reader_(options.output) {}

  std::vector<double> read(const std::string& group, const Variable& variable) {
    const Column& column = *std::ranges::find(columns_.all(), group + variable.name, &Column::name);
    std::vector<double> values(variable.elements);
    reader_.read(column, {(times_ - 1) * values.size(), times_ * values.size()}, values.data());
    if (column.type == Type::int64)
      for (double& value : values) value = static_cast<double>(std::bit_cast<std::int64_t>(value));
    return values;
  }

 private:
  h5::Lock lock_;
  std::size_t times_;
  ResultColumns columns_;
  ColumnReader reader_;
};

std::span<const Variable> shown(const ResultLayout& layout, const RunOptions& options, std::size_t most) {
  if (options.shard.count > 0 || layout.times.empty() || (options.summary_only && !has_summary(layout))) return {};
  return std::span(layout.paths).first(std::min(most, own_variables(layout)));
}

void note_undefined(const ResultLayout& layout, const RunOptions& options, std::span<const Variable> variables,
                    std::vector<std::string>& notes) {
  if (!has_summary(layout) || std::ranges::all_of(variables, &Variable::whole)) return;
  LastSample last(layout, options);
  for (const Variable& variable : variables) {
    if (variable.whole) continue;
    const auto most = static_cast<std::uint64_t>(std::ranges::max(last.read("summary/undefined/", variable)));
    if (most > 0) notes.push_back(undefined_sentence(variable.name, most));
  }
}

}  // namespace

std::size_t own_variables(const ResultLayout& layout) {
  return std::ranges::count_if(layout.paths,
                               [](const Variable& x) { return !x.name.starts_with(partial_derivatives); });
}

std::vector<Headline> read_headlines(const ResultLayout& layout, const RunOptions& options, std::size_t most) {
  std::vector<Headline> headlines;
  const std::span<const Variable> variables = shown(layout, options, most);
  if (variables.empty()) return headlines;
  LastSample last(layout, options);
  const bool summarised = has_summary(layout);
  for (const Variable& variable : variables) {
    std::vector<double> values = last.read(summarised ? "summary/mean/" : "", variable);
    if (!summarised && variable.whole) std::ranges::replace(values, -1.0, NAN);  // the one replicate failed
    headlines.push_back({variable.name, variable.elements, std::accumulate(values.begin(), values.end(), 0.0)});
    if (variable.elements > 1 && !variable.whole) {
      const auto [least, greatest] = std::ranges::minmax(values);
      headlines.back().range = {least, greatest};
    }
    if (summarised && variable.elements == 1) headlines.back().sd = last.read("summary/sd/", variable)[0];
  }
  return headlines;
}

std::pair<std::vector<Answer>, std::size_t> read_answers(const ResultLayout& layout, const RunOptions& options,
                                                         std::size_t most) {
  const auto is_answer = [](const Variable& extra) {
    return Quantity{.kind = Quantity::Kind::stored, .array = extra.name}.is_answer();
  };
  if (options.shard.count > 0 || (layout.tallies.empty() && std::ranges::none_of(layout.extras, is_answer))) return {};
  ResultReader reader(options.output);
  const ResultSelection selection(reader, {});
  Estimator estimator(reader, selection);
  std::vector<Answer> answers;
  std::size_t elements = 0;
  for (const Quantity& quantity : selection.quantities()) {
    if (!quantity.is_answer()) continue;
    elements += quantity.elements;
    const std::vector<std::uint64_t> cells = Positions({0, std::min(quantity.elements, most - answers.size())}).list();
    if (cells.empty()) continue;
    const std::vector<Estimate> estimates = estimator.estimate(quantity, 0, cells, {}).cells;
    for (const std::uint64_t cell : cells) answers.push_back({selection.title(quantity, cell), estimates[cell]});
  }
  return {answers, elements};
}

std::vector<std::string> headline_notes(const ResultLayout& layout, const RunOptions& options, std::size_t most) {
  if (options.shard.count > 0) return {};
  const bool weighted = log_weight_index(layout).has_value();
  const bool split = std::ranges::count(layout.extras, "outcome/hits", &Variable::name) > 0;
  std::vector<std::string> notes;
  if (weighted || split) {
    ResultReader reader(options.output);
    const Positions first({0, 1});
    notes = split ? level_sentences(reader, first) : std::vector{weights_sentence(reader, first)};
  }
  note_undefined(layout, options, shown(layout, options, most), notes);
  return notes;
}

}  // namespace clockrace
