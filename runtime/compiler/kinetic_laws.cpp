#include <clockrace/runtime/compiler/kinetic_laws.hpp>

#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/firing/start.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/messages/naming.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace clockrace {
namespace {

// For each slot, whether some reaction or `do` may raise it.
std::vector<bool> raised_slots(const Net& net) {
  std::vector<bool> raised(net.initial.size());
  const std::vector<bool> assigned = assigned_blocks(net);
  for (std::size_t id = 0; id < net.blocks.size(); ++id)
    std::fill_n(raised.begin() + net.blocks[id].first, net.blocks[id].size, assigned[id]);
  for (const Family& family : net.families)
    for (const Arc& arc : family.arcs)
      for (std::uint32_t row = 0; row < family.rows; ++row)
        if (arc.change[row] > 0) raised[arc.place[row]] = true;
  return raised;
}

// A later state for the laws to be tried in: halfway, with one more token wherever there can be more.
std::vector<double> later_state(const Net& net, std::vector<double> values, const std::vector<bool>& raised) {
  values[slot::time] = net.until() / 2;
  for (const Block& block : net.blocks)
    for (std::uint32_t k = 0; block.kind == Block::Kind::place && k < block.size; ++k)
      values[block.first + k] += raised[block.first + k];
  std::vector<std::uint32_t> all(net.derived.size());
  std::iota(all.begin(), all.end(), 0);
  refresh(net, all, {values.data()});
  return values;
}

}  // namespace

void check_kinetic_laws(const Net& net) {
  const auto is_doubtful = [](const Family& family) { return family.kinetic_law && !family.mass_action; };
  if (net.method == Method::ode || std::ranges::none_of(net.families, is_doubtful) || Starter(net).random()) return;
  const std::vector<bool> raised = raised_slots(net);
  std::vector<double> first = first_state(net), later = later_state(net, first, raised);
  const bool by_scenario = net.layout.scenarios > 1;
  for (const Family& family : net.families) {
    if (!is_doubtful(family)) continue;
    for (const Arc& arc : family.arcs) {
      const std::uint32_t place = arc.place[0];
      const std::string name = slot_name(net, arc.place.block, place);
      const bool may_differ = by_scenario && std::ranges::find(net.setups, name, &Setup::name) != net.setups.end();
      if (raised[place] || first[place] >= arc.need[0] || may_differ) continue;
      const Formula& law = family.unchecked_rate;
      if (!(evaluate(law, {first.data()}) > 0 || evaluate(law, {later.data()}) > 0)) continue;
      throw InputError(
          family.source,
          fmt::format("reaction '{}' could never fire, though its kinetic law is positive: it takes {} of '{}', which "
                      "has {} and is never made. Make that a boundary species, or use --method ode",
                      family.name, arc.need[0], name, first[place]));
    }
  }
}

}  // namespace clockrace
