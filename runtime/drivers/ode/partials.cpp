#include <clockrace/runtime/drivers/ode/partials.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/expression/derivative.hpp>
#include <clockrace/systems/expression/value.hpp>

namespace clockrace {
namespace {

constexpr std::size_t most_terms = 5'000'000;

// Reverse differentiation, which passes through a long sum at no cost.
std::map<int, NodeId> gradient(Graph& g, NodeId flux, const std::unordered_map<Row, int>& variables,
                               std::size_t& terms) {
  std::map<int, NodeId> partials;
  std::map<NodeId, Value> adjoints{{flux, {&g, g.constant(1)}}};
  for (; !adjoints.empty(); poll_interrupt(++terms)) {
    const auto [id, adjoint] = *adjoints.rbegin();
    adjoints.erase(id);
    const Node node = g[id];
    if (node.op == Op::load && variables.contains(node.b)) partials[variables.at(node.b)] = adjoint.id;
    for (int i = 0; i < arity(node.op); ++i) {
      if (!(g[operands(node)[i]].uses & uses::marking)) continue;
      const Value condition{&g, node.a};
      const Value part = node.op != Op::select || i == 0 ? adjoint * Value{&g, add_partial(g, id, i)}
                         : i == 1                        ? select(condition, adjoint, 0.0)
                                                         : select(condition, 0.0, adjoint);
      if (g.value_of(part.id) == 0.0) continue;
      if (const auto [entry, added] = adjoints.try_emplace(operands(node)[i], part); !added)
        entry->second = entry->second + part;
    }
  }
  return partials;
}

}  // namespace

std::vector<NodeId> add_partials(Graph& graph, const std::vector<NodeId>& fluxes,
                                 const std::unordered_map<Row, int>& variables, OdeShape& shape) {
  std::vector<int> offsets{0}, reads;
  std::vector<NodeId> partials;
  std::size_t terms = 0;
  for (const NodeId flux : fluxes) {
    for (const auto& [read, partial] : gradient(graph, flux, variables, terms)) {
      reads.push_back(read);
      partials.push_back(partial);
    }
    offsets.push_back(static_cast<int>(reads.size()));
    if (terms > most_terms) return {};
  }
  shape.offsets = std::move(offsets);
  shape.reads = std::move(reads);
  return partials;
}

}  // namespace clockrace
