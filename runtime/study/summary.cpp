#include <clockrace/runtime/study/summary.hpp>

#include <clockrace/runtime/study/runs.hpp>

#if __has_include(<xtensor/containers/xadapt.hpp>)
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/core/xassign.hpp>
#else
#include <xtensor/xadapt.hpp>
#include <xtensor/xassign.hpp>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace clockrace {
namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

template <class Number>
auto cells_at(Number* first, std::size_t count) {
  return xt::adapt(+first, count, xt::no_ownership(), std::array{count});
}

// The shapes are the same, so nothing is resized or broadcast.
void assign(auto& cells, const auto& expression) { xt::assign_data(cells, expression, true); }

void shape_summary(SummaryBlock& summary, const ResultLayout& layout, Range scenarios) {
  summary.scenarios = scenarios;
  for (auto* statistic : {&summary.mean, &summary.sd}) {
    statistic->resize(layout.paths.size());
    for (std::size_t v = 0; v < layout.paths.size(); ++v)
      (*statistic)[v].resize(scenarios.size() * layout.times.size() * layout.paths[v].elements);
  }
  summary.undefined.resize(layout.paths.size());
  for (std::size_t v = 0; v < layout.paths.size(); ++v)
    summary.undefined[v].assign(layout.paths[v].whole ? 0 : summary.mean[v].size(), 0);
  summary.count.resize(scenarios.size());
  summary.effective_size.resize(scenarios.size());
}

// Corrects a row of the summary in the cells that have gaps.
void conclude_gaps(const Moments& root, const ResultLayout& layout, SummaryBlock& summary, std::size_t row) {
  const bool weighted = log_weight_index(layout).has_value();
  auto gap = root.gaps.begin();
  for (std::size_t v = 0, offset = 0; gap != root.gaps.end(); ++v) {
    const std::size_t cells = layout.times.size() * layout.paths[v].elements;
    for (; gap != root.gaps.end() && gap->cell < offset + cells; ++gap) {
      const std::size_t at = row * cells + gap->cell - offset;
      const double freedom = weighted ? gap->weight * (1 - gap->concentration) : gap->weight - 1;
      summary.undefined[v][at] = static_cast<double>(gap->undefined);
      summary.mean[v][at] = gap->weight > 0 ? root.mean[gap->cell] : no_value;
      summary.sd[v][at] = root.has_squares && freedom > 0 ? std::sqrt(root.squares[gap->cell] / freedom) : no_value;
    }
    offset += cells;
  }
}

// Turns the root of a scenario's tree into its row of the summary.
void conclude(const Moments& root, const ResultLayout& layout, SummaryBlock& summary) {
  const std::size_t row = root.first / layout.replicates - summary.scenarios.first;
  const auto count = static_cast<double>(root.count);
  const double freedom = log_weight_index(layout) ? root.weight * (1 - root.concentration) : count - 1;
  summary.count[row] = count;
  summary.effective_size[row] = root.weight == 0 ? 0 : 1 / root.concentration;

  std::size_t offset = 0;
  for (std::size_t v = 0; v < layout.paths.size(); ++v) {
    const std::size_t cells = layout.times.size() * layout.paths[v].elements;
    auto mean = cells_at(summary.mean[v].data() + row * cells, cells);
    auto sd = cells_at(summary.sd[v].data() + row * cells, cells);
    if (root.weight != 0)
      assign(mean, cells_at(root.mean.data() + offset, cells) * (root.weight / count));
    else
      mean.fill(root.count > 0 ? 0 : no_value);
    if (root.has_squares && freedom > 0)
      assign(sd, xt::sqrt(cells_at(root.squares.data() + offset, cells) / freedom));
    else
      sd.fill(no_value);
    offset += cells;
  }
  conclude_gaps(root, layout, summary, row);
}

// The runs of some of a block's paths, and the number of the first.
struct PathRuns {
  PathRuns(const ResultLayout& layout, const ResultBlock& block, Range paths)
      : runs(runs_of(block).within(
            {(paths.first - block.first) * layout.times.size(), (paths.end - block.first) * layout.times.size()})),
        first(runs.ends.data() - block.run_ends.data()) {}

  Runs runs;
  std::size_t first;
};

// With n = 2^k paths of whole numbers and n |x| <= 2^26, no step of the tree rounds, and neither does one of sum_runs.
bool sums_exactly(const ResultLayout& layout, const ResultBlock& block, Range paths) {
  const PathRuns own(layout, block, paths);
  const double most = 0x1p26 / static_cast<double>(paths.size());
  const auto exact = [&](double x) { return std::abs(x) <= most && x == static_cast<std::int32_t>(x); };
  for (std::size_t v = 0; v < layout.paths.size(); ++v) {
    const double* values = block.paths[v].data() + own.first * layout.paths[v].elements;
    if (!std::all_of(values, values + own.runs.ends.size() * layout.paths[v].elements, exact)) return false;
  }
  return true;
}

// One variable's means and squares, at a cost that grows with the runs rather than the samples.
void sum_runs(const Runs& runs, const double* values, std::size_t times, std::size_t elements, double* sums,
              double* squares) {
  const auto paths = static_cast<double>(runs.rows.size()) / static_cast<double>(times);
  std::fill_n(sums, times * elements, 0);
  std::fill_n(squares, times * elements, 0);
  for (std::size_t k = 0; k < elements; ++k) {
    // First the changes from each time to the next, and then their running totals.
    double last = 0, sum = 0, square = 0;
    std::size_t time = 0;
    runs.for_each([&](std::size_t run, Range held) {
      const double x = values[run * elements + k];
      sums[time * elements + k] += x - last;
      squares[time * elements + k] += x * x - last * last;
      last = x;
      if ((time += held.size()) == times) last = 0, time = 0;
    });
    for (std::size_t cell = k; cell < times * elements; cell += elements) {
      sum += sums[cell];
      square += squares[cell];
      sums[cell] = sum * (1 / paths);
      squares[cell] = square - sum * sums[cell];
    }
  }
}

}  // namespace

bool has_summary(const ResultLayout& layout) { return layout.replicates > 1 && !layout.paths.empty(); }

std::optional<std::size_t> log_weight_index(const ResultLayout& layout) {
  for (std::size_t v = 0; v < layout.extras.size(); ++v)
    if (layout.extras[v].name == "outcome/log_weight") return v;
  return std::nullopt;
}

Range whole_scenarios(const ResultLayout& layout, Range paths) {
  const std::uint64_t first = divide_up(paths.first, layout.replicates);
  return {first, std::max(first, paths.end / layout.replicates)};
}

Summariser::Summariser(const ResultLayout& layout)
    : layout_(layout), log_weight_(log_weight_index(layout)), scratch_(std::bit_width(layout.replicates) + 1) {
  for (const Variable& variable : layout.paths) cells_ += layout.times.size() * variable.elements;
}

// Calls visit(cell) for each mean that is NaN. A count is NaN only in a path that failed.
template <class Visit>
void Summariser::for_each_nan(const Moments& node, Visit visit) const {
  std::size_t end = 0;
  for (const Variable& variable : layout_.paths) {
    const std::size_t first = std::exchange(end, end + layout_.times.size() * variable.elements);
    if (variable.whole) continue;
    for (std::size_t cell = first; cell < end; ++cell)
      if (std::isnan(node.mean[cell])) visit(cell);
  }
}

void Summariser::reduce_leaf(const ResultBlock& block, std::uint64_t path, Moments& node) const {
  const std::size_t row = path - block.first;
  node.first = path;
  node.paths = 1;
  node.count = !failed(block.status[row]);
  node.weight = node.count == 0 ? 0 : log_weight_ ? std::exp(block.extras[*log_weight_][row]) : 1;
  node.concentration = 1;
  node.has_squares = false;
  node.mean.resize(cells_);
  double* out = node.mean.data();
  for (std::size_t v = 0; v < layout_.paths.size(); ++v) {
    const std::size_t elements = layout_.paths[v].elements, cells = layout_.times.size() * elements;
    if (block.in_runs) {
      const PathRuns own(layout_, block, {path, path + 1});
      own.runs.expand(elements, out, [&](std::size_t i) { return block.paths[v][own.first * elements + i]; });
    } else {
      std::copy_n(block.paths[v].data() + row * cells, cells, out);
    }
    out += cells;
  }
  node.gaps.clear();
  if (node.count > 0)
    for_each_nan(node, [&](std::size_t cell) { node.gaps.push_back({.cell = cell, .undefined = 1}); });
}

// A full node whose paths all have weight 1 may need no joins. Returns false if this one does.
bool Summariser::reduce_at_once(const ResultBlock& block, Range paths, Moments& node) const {
  const std::size_t size = paths.size(), row = paths.first - block.first, times = layout_.times.size();
  if (log_weight_ || !(block.in_runs ? size >= 4 && std::has_single_bit(size) : size == bundle_paths)) return false;
  if (std::any_of(&block.status[row], &block.status[row] + size, failed)) return false;
  if (block.in_runs && !sums_exactly(layout_, block, paths)) return false;
  node.mean.resize(cells_);
  node.squares.resize(cells_);
  for (std::size_t v = 0, offset = 0; v < layout_.paths.size(); offset += times * layout_.paths[v++].elements) {
    const std::size_t elements = layout_.paths[v].elements;
    double *means = node.mean.data() + offset, *squares = node.squares.data() + offset;
    if (block.in_runs) {
      const PathRuns own(layout_, block, paths);
      sum_runs(own.runs, block.paths[v].data() + own.first * elements, times, elements, means, squares);
    } else {
      reduce_bundle(block.paths[v].data() + row * times * elements, times * elements, means, squares);
    }
  }
  bool has_gaps = false;
  if (!block.in_runs) for_each_nan(node, [&](std::size_t) { has_gaps = true; });
  if (has_gaps) return false;
  node.gaps.clear();
  node.first = paths.first;
  node.paths = node.count = size;
  node.weight = static_cast<double>(size);
  node.concentration = 1 / node.weight;
  node.has_squares = true;
  return true;
}

void Summariser::reduce_node(const ResultBlock& block, Range paths, Moments& node, std::size_t depth) {
  if (paths.size() == 1) return reduce_leaf(block, paths.first, node);
  if (reduce_at_once(block, paths, node)) return;
  const std::uint64_t middle = paths.first + std::bit_ceil(paths.size()) / 2;
  reduce_node(block, {paths.first, middle}, node, depth + 1);
  reduce_node(block, {middle, paths.end}, scratch_[depth], depth + 1);
  join(node, scratch_[depth]);
}

void Summariser::reduce_nodes(const ResultBlock& block, Range paths, std::vector<Moments>& nodes) {
  while (!paths.empty()) {
    const std::uint64_t replicate = paths.first % layout_.replicates, rest = layout_.replicates - replicate;
    std::uint64_t size = std::uint64_t{1} << std::min(std::countr_zero(replicate), 63);
    while (std::min(size, rest) > paths.size()) size /= 2;
    const Range held{paths.first, paths.first + std::min(size, rest)};
    reduce_node(block, held, nodes.emplace_back(), 0);
    paths.first = held.end;
  }
}

void Summariser::reduce(const ResultBlock& block, SummaryBlock& whole, std::vector<Moments>& nodes) {
  nodes.clear();
  if (!has_summary(layout_)) return;
  const Range paths{block.first, block.first + block.count}, scenarios = whole_scenarios(layout_, paths);
  const std::uint64_t replicates = layout_.replicates;
  shape_summary(whole, layout_, scenarios);
  reduce_nodes(block, overlap(paths, {0, scenarios.first * replicates}), nodes);
  for (std::uint64_t s = scenarios.first; s < scenarios.end; ++s) {
    reduce_node(block, {s * replicates, (s + 1) * replicates}, scratch_[0], 1);
    conclude(scratch_[0], layout_, whole);
  }
  reduce_nodes(block, {scenarios.end * replicates, paths.end}, nodes);
}

bool SummaryForest::siblings(const Moments& left, const Moments& right) const {
  const std::uint64_t replicate = left.first % layout_.replicates;
  return left.first + left.paths == right.first && std::has_single_bit(left.paths) &&
         replicate % (2 * left.paths) == 0 &&
         right.paths == std::min(left.paths, layout_.replicates - replicate - left.paths);
}

std::optional<SummaryBlock> SummaryForest::add(Moments node) {
  const std::uint64_t first = node.first;
  auto at = waiting_.emplace(first, std::move(node)).first;
  while (true) {
    if (at != waiting_.begin() && siblings(std::prev(at)->second, at->second)) --at;
    const auto next = std::next(at);
    if (next == waiting_.end() || !siblings(at->second, next->second)) break;
    join(at->second, next->second);
    waiting_.erase(next);
  }
  if (at->second.paths < layout_.replicates) return std::nullopt;

  SummaryBlock summary;
  const std::uint64_t scenario = first / layout_.replicates;
  shape_summary(summary, layout_, {scenario, scenario + 1});
  conclude(at->second, layout_, summary);
  waiting_.erase(at);
  return summary;
}

}  // namespace clockrace
