#include <clockrace/systems/time_integral.hpp>

#include <clockrace/components/net.hpp>
#include <clockrace/systems/expression/bounds.hpp>
#include <clockrace/systems/expression/evaluate.hpp>

#include <boost/math/quadrature/gauss.hpp>
#include <boost/math/quadrature/gauss_kronrod.hpp>

namespace clockrace {

TimeIntegral::TimeIntegral(const Formula& integrand) : integrand_(integrand) {
  Graph graph;
  const auto over_window = [&](const Node& leaf) {
    const NodeId id = graph.add_leaf(leaf);
    return Bounds{id, leaf.uses & uses::time ? graph.load(0, slot::window_end, uses::time) : id};
  };
  const Bounds whole = add_bounds(graph, integrand, over_window);
  spread_ = graph.extract(graph.make(Op::subtract, whole.high, whole.low));
  NodeId breaks = graph.constant(0);
  for (const NodeId id : graph.reachable({graph.add(integrand)})) {
    const Node node = graph[id];
    if (!has_jumps(node) || !(node.uses & uses::time)) continue;
    const Bounds part = add_bounds(graph, graph.extract(id), over_window);
    breaks = graph.make(Op::either, breaks, graph.make(Op::less, part.low, part.high));
  }
  breaks_ = graph.extract(breaks);
}

double TimeIntegral::over(double from, double to, State state, std::size_t row) const {
  if (!(from < to)) return 0;
  const double time = state[slot::time], window_end = state[slot::window_end];
  Search search;
  const double area = piece(from, to, state, row, 0, search);
  state[slot::time] = time;
  state[slot::window_end] = window_end;
  return area;
}

double TimeIntegral::piece(double from, double to, State state, std::size_t row, int depth, Search& search) const {
  constexpr int deepest = 50, deepest_search = 14, most_dead_ends = 16;
  constexpr double accuracy = 1e-10;
  state[slot::time] = from;
  state[slot::window_end] = to;
  const double spread = evaluate(spread_, state, row);
  const bool may_break = evaluate(breaks_, state, row) != 0;
  if (!may_break) search.dead_ends = 0;
  // A real break is cornered between pieces that have none. Bounds never settle a condition such as a * t > b * t for
  // a = b, and then every piece is a dead end.
  const bool breaks = may_break && (search.dead_ends < most_dead_ends || depth < deepest_search);
  double& tolerance = search.tolerance;
  double low = infinity, high = -infinity, error = 0;
  const double half = (to - from) / 2, middle = from + half;
  const auto value = [&](double x) {
    state[slot::time] = middle + half * x;
    const double y = evaluate(integrand_, state, row);
    low = std::min(low, y);
    high = std::max(high, y);
    return y;
  };
  if (spread == 0) return value(0) * (to - from);
  const double area =
      half * boost::math::quadrature::gauss_kronrod<double, 7>::integrate(value, -1.0, 1.0, 0, 0.0, &error);
  if (!std::isfinite(area)) return area;
  tolerance = std::max(tolerance, accuracy * half * std::max(std::abs(low), std::abs(high)));
  const bool matters = !(spread * half <= tolerance);
  // Bounds far wider than the values seen may hide a pulse. They may also just be loose, so the search has an end.
  const bool hides = depth < deepest_search && !(spread <= 100 * (high - low)) &&
                     !(spread <= 0.01 * std::max(std::abs(low), std::abs(high)));
  // The Kronrod estimate is far better than the Gauss one whose error this is.
  const bool rough = error * half > 100 * tolerance;
  if (depth == deepest || middle <= from || middle >= to || !matters || !(breaks || hides || rough)) {
    search.dead_ends += may_break;
    return area;
  }
  return piece(from, middle, state, row, depth + 1, search) + piece(middle, to, state, row, depth + 1, search);
}

}  // namespace clockrace
