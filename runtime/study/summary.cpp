#include <clockrace/runtime/study/summary.hpp>

#if __has_include(<xtensor/containers/xadapt.hpp>)
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/core/xnoalias.hpp>
#else
#include <xtensor/xadapt.hpp>
#include <xtensor/xnoalias.hpp>
#endif

#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace clockrace {
namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

template <class Number>
auto cells_at(Number* first, std::size_t count) {
  return xt::adapt(+first, count, xt::no_ownership(), std::array{count});
}

void shape_summary(SummaryBlock& summary, const ResultLayout& layout, Range scenarios) {
  summary.scenarios = scenarios;
  for (auto* statistic : {&summary.mean, &summary.sd}) {
    statistic->resize(layout.paths.size());
    for (std::size_t v = 0; v < layout.paths.size(); ++v)
      (*statistic)[v].resize(scenarios.size() * layout.times.size() * layout.paths[v].elements);
  }
  summary.count.resize(scenarios.size());
  summary.effective_size.resize(scenarios.size());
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
      xt::noalias(mean) = cells_at(root.mean.data() + offset, cells) * (root.weight / count);
    else
      mean.fill(root.count > 0 ? 0 : no_value);
    if (root.has_squares && freedom > 0)
      xt::noalias(sd) = xt::sqrt(cells_at(root.squares.data() + offset, cells) / freedom);
    else
      sd.fill(no_value);
    offset += cells;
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

void Summariser::reduce_leaf(const ResultBlock& block, std::uint64_t path, Moments& node) const {
  const std::size_t row = path - block.first;
  node.first = path;
  node.paths = 1;
  node.count = !failed(block.status[row]);
  node.weight = node.count == 0 ? 0 : log_weight_ ? std::exp(block.extras[*log_weight_][row]) : 1;
  node.concentration = 1;
  node.has_squares = false;
  node.mean.clear();
  for (std::size_t v = 0; v < layout_.paths.size(); ++v) {
    const std::size_t cells = layout_.times.size() * layout_.paths[v].elements;
    const double* values = block.paths[v].data() + row * cells;
    node.mean.insert(node.mean.end(), values, values + cells);
  }
}

void Summariser::reduce_node(const ResultBlock& block, Range paths, Moments& node, std::size_t depth) {
  if (paths.size() == 1) return reduce_leaf(block, paths.first, node);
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
