#include <clockrace/runtime/drivers/ode/regrowth.hpp>

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/strong_components.hpp>

#include <span>

namespace clockrace {
namespace {

// The signs that a value may have.
struct Signs {
  bool positive = true, negative = false;

  Signs operator-() const { return {negative, positive}; }
  Signs operator|(Signs other) const { return {positive || other.positive, negative || other.negative}; }
  bool has_that_of(double number) const { return number > 0 ? positive : negative; }
};

// Counts, amounts and fixed parameters are taken to be positive.
Signs signs_of(const Net& net, const Node& node, const std::vector<Signs>& known) {
  if (node.op == Op::constant) return {node.value > 0, node.value < 0};
  if (node.op == Op::load)
    return {true, (node.uses & uses::assigned) || net.blocks[node.a].holds == Block::Holds::continuous};
  const Signs a = known[node.a], b = known[node.b];
  switch (node.op) {
    case Op::negate: return -a;
    case Op::add:
    case Op::min:
    case Op::max: return a | b;
    case Op::subtract: return a | -b;
    case Op::multiply:
    case Op::divide:
      return {(a.positive && b.positive) || (a.negative && b.negative),
              (a.positive && b.negative) || (a.negative && b.positive)};
    case Op::select: return b | known[node.c];
    case Op::power: return {true, a.negative};
    case Op::abs:
    case Op::exp:
    case Op::sqrt:
    case Op::checked: return {};
    default: return {true, !is_condition(node.op)};
  }
}

// Each edge goes from a variable to one that feeds it.
struct Feeding {
  using Edge = std::pair<int, int>;
  std::vector<Edge> all, multiplying;
};

// Whether a flux, run the way that raises `fed`, makes more than it uses up of the variable `feeder`.
bool multiplies(std::span<const OdeShape::Entry> changes, const OdeShape::Entry& fed, int feeder,
                const std::vector<bool>& is_read) {
  double gain = 0;
  for (const OdeShape::Entry& change : changes) {
    const double amount = fed.amount > 0 ? change.amount : -change.amount;
    if (change.variable == feeder || (amount > 0 && is_read[change.variable])) gain += amount;
  }
  return gain > 0;
}

Feeding find_feeding(const Net& net, const Graph& g, const OdeShape& shape, const std::vector<NodeId>& fluxes,
                     const std::vector<NodeId>& partials) {
  std::vector<Signs> signs(g.size());
  for (NodeId id = 0; id < g.size(); ++id) signs[id] = signs_of(net, g[id], signs);
  std::vector<bool> is_read(shape.variables);
  for (const int variable : shape.reads) is_read[variable] = true;
  Feeding feeding;
  for (auto first = shape.stoichiometry.begin(), last = first; first != shape.stoichiometry.end(); first = last) {
    const int flux = first->flux;
    while (last != shape.stoichiometry.end() && last->flux == flux) ++last;
    for (const OdeShape::Entry& change : std::span(first, last)) {
      if (!signs[fluxes[flux]].has_that_of(change.amount)) continue;
      for (int read = shape.offsets[flux]; read < shape.offsets[flux + 1]; ++read) {
        const int feeder = shape.reads[read];
        if (feeder == change.variable && !signs[partials[read]].has_that_of(change.amount)) continue;
        feeding.all.emplace_back(change.variable, feeder);
        if (multiplies({first, last}, change, feeder, is_read)) feeding.multiplying.push_back(feeding.all.back());
      }
    }
  }
  return feeding;
}

}  // namespace

std::vector<bool> find_regrowing(const Net& net, const Graph& graph, const OdeShape& shape,
                                 const std::vector<NodeId>& fluxes, const std::vector<NodeId>& partials) {
  const bool unknown = shape.offsets.empty();
  std::vector<bool> regrows(shape.variables, unknown);
  if (unknown || regrows.empty()) return regrows;
  const Feeding feeding = find_feeding(net, graph, shape, fluxes, partials);
  const boost::compressed_sparse_row_graph<> feeders(boost::edges_are_unsorted_multi_pass, feeding.all.begin(),
                                                     feeding.all.end(), regrows.size());
  std::vector<int> component(regrows.size());
  boost::strong_components(feeders,
                           boost::make_iterator_property_map(component.begin(), get(boost::vertex_index, feeders)));
  std::vector<std::size_t> waiting;
  for (const auto& [fed, feeder] : feeding.multiplying)
    if (component[fed] == component[feeder]) waiting.push_back(fed);
  while (!waiting.empty()) {
    const std::size_t variable = waiting.back();
    waiting.pop_back();
    if (regrows[variable]) continue;
    regrows[variable] = true;
    const auto [first, last] = boost::adjacent_vertices(variable, feeders);
    waiting.insert(waiting.end(), first, last);
  }
  return regrows;
}

}  // namespace clockrace
