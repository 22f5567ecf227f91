#include <clockrace/systems/firing/watches.hpp>

#include <clockrace/components/sparse_plan.hpp>
#include <clockrace/systems/firing/firing.hpp>

#include <algorithm>

namespace clockrace {

// An `at` instance watches only while it is due. An immediate one must set its watches in every replicate, which pays
// only if the slots are shared on average.
bool is_crowded(const Net& net, const Family& family) {
  constexpr std::size_t crowd = 64;
  if (family.timing != Timing::immediate) return family.timing == Timing::at && family.rows > crowd;
  const auto is_shared = [&](std::uint32_t block, bool by_row) {
    return family.rows > crowd * (by_row ? net.blocks[block].size : 1);
  };
  for (const Arc& arc : family.arcs)
    if (!arc.need.is(0) && is_shared(arc.place.block, arc.place.indices)) return true;
  for (const Node& node : family.guard.nodes)
    if (node.op == Op::load && (node.uses & uses::changing) && is_shared(node.a, node.indices)) return true;
  return false;
}

void Watches::watch(std::uint32_t slot, State state, std::uint32_t id) {
  List& list = lists_.try_emplace(slot, List{state[slot]}).first->second;
  list.ids.push_back(id);
  // A slot that never changes would otherwise gather a watch from each review that another slot causes.
  if (list.ids.size() < 2 * list.distinct + 64) return;
  std::ranges::sort(list.ids);
  list.ids.erase(std::unique(list.ids.begin(), list.ids.end()), list.ids.end());
  list.distinct = list.ids.size();
}

void Watches::watch(const Formula& formula, std::uint32_t row, State state, std::uint32_t id) {
  for_each_read(formula, row, [&](std::uint32_t, std::uint32_t slot) { watch(slot, state, id); });
}

void Watches::await_enabling(const Net& net, Instance instance, State state, std::uint32_t id) {
  const Family& family = net.families[instance.family];
  for (const Arc& arc : family.arcs)
    if (!is_present(net, arc, state, instance.row)) return watch(arc.place[instance.row], state, id);
  watch(family.guard, instance.row, state, id);
}

void Watches::await_new_rank(const Net& net, Instance instance, State state, std::uint32_t id) {
  const Family& family = net.families[instance.family];
  watch(family.priority, instance.row, state, id);
  watch(family.weight, instance.row, state, id);
}

}  // namespace clockrace
