#include <clockrace/runtime/study/summary.hpp>

#include <clockrace/runtime/study/runs.hpp>
#include <clockrace/runtime/study/shaped.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace clockrace {
namespace {

// Gives each variable its share of a scenario's cells.
void append(const ResultLayout& layout, const double* cells, SummaryBlock::Statistic& statistic) {
  statistic.resize(layout.paths.size());
  for (std::size_t v = 0; v < layout.paths.size(); ++v) {
    const double* end = cells + layout.times.size() * layout.paths[v].elements;
    statistic[v].insert(statistic[v].end(), cells, end);
    cells = end;
  }
}

// Turns the root of a scenario's tree into the summary's next row.
void conclude(const Moments& root, const ResultLayout& layout, SummaryBlock& summary) {
  const auto count = static_cast<double>(root.count);
  summary.count.push_back(count);
  summary.effective_size.push_back(root.weight == 0 ? 0 : 1 / root.concentration);

  xt::xtensor<double, 1> cells = xt::adapt(root.mean) * (root.weight / count);
  if (root.weight == 0) cells.fill(root.count > 0 ? 0 : NAN);
  for (const MissingCell& gap : root.gaps) cells(gap.cell) = gap.weight > 0 ? root.mean[gap.cell] : NAN;
  append(layout, cells.data(), summary.mean);

  const auto freedom = [weighted = log_weight_index(layout).has_value()](const auto& part) {
    const double degrees = weighted ? part.weight * (1 - part.concentration) : part.weight - 1;
    return degrees > 0 ? degrees : NAN;
  };
  cells.fill(NAN);
  if (root.has_squares) {
    xt::noalias(cells) = xt::sqrt(xt::adapt(root.squares) / freedom(root));
    for (const MissingCell& gap : root.gaps) cells(gap.cell) = std::sqrt(root.squares[gap.cell] / freedom(gap));
  }
  append(layout, cells.data(), summary.sd);

  if (!std::ranges::all_of(layout.paths, &Variable::whole)) {
    cells.fill(0);
    for (const MissingCell& gap : root.gaps) cells(gap.cell) = static_cast<double>(gap.undefined);
    append(layout, cells.data(), summary.undefined);
  }
  if (root.extremes.least.empty()) return;
  append(layout, root.extremes.least.data(), summary.least);
  append(layout, root.extremes.greatest.data(), summary.greatest);
}

}  // namespace

bool has_summary(const ResultLayout& layout) { return layout.replicates > 1 && !layout.paths.empty(); }

bool keeps_extremes(const ResultLayout& layout, bool summary_only) {
  const auto has_cells = [&](const Variable& variable) { return variable.elements * layout.times.size() > 0; };
  const bool is_large = layout.replicates > 4 * Extremes::early_replicates;
  return layout.counts_undefined && (summary_only || is_large) && std::ranges::any_of(layout.paths, has_cells);
}

std::optional<std::size_t> log_weight_index(const ResultLayout& layout) {
  for (std::size_t v = 0; v < layout.extras.size(); ++v)
    if (layout.extras[v].name == "outcome/log_weight") return v;
  return std::nullopt;
}

Range whole_scenarios(const ResultLayout& layout, Range paths) {
  const std::uint64_t first = divide_up(paths.first, layout.replicates);
  return {first, std::max(first, paths.end / layout.replicates)};
}

Summariser::Summariser(const ResultLayout& layout, bool keeps_extremes)
    : layout_(layout),
      log_weight_(log_weight_index(layout)),
      keeps_extremes_(keeps_extremes),
      scratch_(std::bit_width(layout.replicates) + 1) {
  for (const Variable& variable : layout.paths) {
    const Range own{cells_, cells_ + layout.times.size() * variable.elements};
    if (!variable.whole) real_cells_.push_back(own);
    cells_ = own.end;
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
  copy_path(layout_, block, row, node.mean.data());
  node.gaps.clear();
  if (node.count == 0) return;
  for (const Range cells : real_cells_)  // a count is NaN only in a path that failed
    for (std::size_t cell = cells.first; cell < cells.end; ++cell)
      if (std::isnan(node.mean[cell])) node.gaps.push_back({.cell = cell, .undefined = 1});
}

// Returns false if the paths need joins after all.
bool Summariser::reduce_bundled(const ResultBlock& block, Range paths, Moments& node) const {
  const std::size_t row = paths.first - block.first;
  if (block.in_runs || paths.size() != bundle_paths) return false;
  if (std::ranges::any_of(std::span(block.status).subspan(row, bundle_paths), failed)) return false;
  node.reset(paths.first, bundle_paths, cells_);
  for (std::size_t v = 0, offset = 0; v < layout_.paths.size(); ++v) {
    const std::size_t size = layout_.times.size() * layout_.paths[v].elements;
    reduce_bundle(block.paths[v].data() + row * size, size, node.mean.data() + offset, node.squares.data() + offset);
    offset += size;
  }
  const auto is_nan = [](double x) { return std::isnan(x); };
  return std::ranges::none_of(real_cells_, [&](Range cells) {
    return std::ranges::any_of(std::span(node.mean).subspan(cells.first, cells.size()), is_nan);
  });
}

void Summariser::reduce_node(const ResultBlock& block, Range paths, Moments& node, std::size_t depth) {
  if (paths.size() == 1) return reduce_leaf(block, paths.first, node);
  if (!log_weight_ && (reduce_bundled(block, paths, node) || sum_runs(layout_, block, paths, node))) return;
  const std::uint64_t middle = paths.first + std::bit_ceil(paths.size()) / 2;
  reduce_node(block, {paths.first, middle}, node, depth + 1);
  reduce_node(block, {middle, paths.end}, scratch_[depth], depth + 1);
  join(node, scratch_[depth]);
}

// A node that leaves the block.
void Summariser::reduce_top(const ResultBlock& block, Range paths, Moments& node) {
  reduce_node(block, paths, node, 1);
  const std::uint64_t origin = paths.first - paths.first % layout_.replicates;
  const Range early = overlap(paths, {origin, origin + Extremes::early_replicates});
  if (!keeps_extremes_ || early.empty()) return;
  path_.resize(cells_);
  node.extremes.least.assign(cells_, HUGE_VAL);
  node.extremes.greatest.assign(cells_, -HUGE_VAL);
  for (std::uint64_t path = early.first; path < early.end; ++path) {
    if (failed(block.status[path - block.first])) continue;
    copy_path(layout_, block, path - block.first, path_.data());
    widen(node.extremes, path_, path_);
  }
}

void Summariser::reduce_nodes(const ResultBlock& block, Range paths, std::vector<Moments>& nodes) {
  while (!paths.empty()) {
    const std::uint64_t replicate = paths.first % layout_.replicates, rest = layout_.replicates - replicate;
    std::uint64_t size = std::uint64_t{1} << std::min(std::countr_zero(replicate), 63);
    while (std::min(size, rest) > paths.size()) size /= 2;
    const Range held{paths.first, paths.first + std::min(size, rest)};
    reduce_top(block, held, nodes.emplace_back());
    paths.first = held.end;
  }
}

void Summariser::reduce(const ResultBlock& block, SummaryBlock& whole, std::vector<Moments>& nodes) {
  nodes.clear();
  if (!has_summary(layout_)) return;
  const Range paths{block.first, block.first + block.count}, scenarios = whole_scenarios(layout_, paths);
  const std::uint64_t replicates = layout_.replicates;
  whole = {scenarios};
  reduce_nodes(block, overlap(paths, {0, scenarios.first * replicates}), nodes);
  for (std::uint64_t s = scenarios.first; s < scenarios.end; ++s) {
    reduce_top(block, {s * replicates, (s + 1) * replicates}, scratch_[0]);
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
    if (const Extremes& later = next->second.extremes; !later.least.empty())
      widen(at->second.extremes, later.least, later.greatest);
    join(at->second, next->second);
    waiting_.erase(next);
  }
  if (at->second.paths < layout_.replicates) return std::nullopt;

  const std::uint64_t scenario = first / layout_.replicates;
  SummaryBlock summary{{scenario, scenario + 1}};
  conclude(at->second, layout_, summary);
  waiting_.erase(at);
  return summary;
}

}  // namespace clockrace
