#include <clockrace/systems/expression/time_peak.hpp>

#include <clockrace/components/net.hpp>
#include <clockrace/systems/expression/bounds.hpp>
#include <clockrace/systems/expression/evaluate.hpp>

#include <queue>

namespace clockrace {
namespace {

struct Window {
  double upper, from, to;

  bool operator<(const Window& other) const {
    return upper < other.upper || (upper == other.upper && from > other.from);
  }
};

bool may_be_flat(const Node& node) {
  return has_jumps(node) || node.op == Op::min || node.op == Op::max || node.op == Op::series;
}

}  // namespace

TimePeak::TimePeak(const Formula& value) : value_(value), has_plateaus_(std::ranges::any_of(value.nodes, may_be_flat)) {
  Graph graph;
  const auto over_window = [&](const Node& leaf) {
    if (leaf.uses & uses::time) return Bounds{graph.add_leaf(leaf), graph.load(0, slot::window_end, uses::time), true};
    return Bounds{graph.add_leaf(leaf), graph.add_leaf(leaf)};
  };
  upper_ = graph.extract(add_bounds(graph, value, over_window).high);
}

void TimePeak::search(Peak& peak, double from, double to, bool is_over, State state, std::size_t row) const {
  constexpr std::size_t most_halvings = 1 << 16;
  if (is_over ? !(to > from) : !(to >= from)) return;
  if (is_over) to = std::nextafter(to, from);
  const double time = state[slot::time], window_end = state[slot::window_end];
  const auto note = [&](double when) {
    state[slot::time] = when;
    peak.note(evaluate(value_, state, row), when);
  };
  const auto is_promising = [&](const Window& window) {
    const double slack = std::isfinite(peak.value) ? 1e-9 * std::abs(peak.value) : 0;
    return window.upper > peak.value + slack ||
           (has_plateaus_ && window.upper >= peak.value && window.from < peak.time);
  };
  std::priority_queue<Window> open;
  const auto consider = [&](double start, double end) {
    state[slot::time] = start;
    state[slot::window_end] = end;
    const double upper = evaluate(upper_, state, row);
    const Window window{std::isnan(upper) ? infinity : upper, start, end};
    if (std::nextafter(start, infinity) < end && is_promising(window)) open.push(window);
  };
  note(from);
  note(to);
  if (!std::isnan(peak.time)) consider(from, to);
  for (std::size_t halvings = 0; !open.empty() && halvings < most_halvings; ++halvings) {
    const Window window = open.top();
    open.pop();
    if (!is_promising(window)) continue;
    const double middle = window.from + (window.to - window.from) / 2;
    note(middle);
    consider(window.from, middle);
    consider(middle, window.to);
  }
  state[slot::time] = time;
  state[slot::window_end] = window_end;
}

void TimePeak::search(const PeakSlots& slots, double from, double to, bool is_over, State state,
                      std::size_t row) const {
  Peak peak = slots.get(state);
  search(peak, std::max(from, slots.since), to, is_over, state, row);
  slots.set(state, peak);
}

}  // namespace clockrace
