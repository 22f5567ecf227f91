// A plan's tables, which have an entry for each instance, seldom depend on the values of parameters. They pass from one
// plan to the next for as long as all that they are made from stays the same.
#include <clockrace/runtime/drivers/sparse/planning.hpp>

#include <clockrace/runtime/drivers/sparse/place_kinds.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/firing/firing.hpp>

namespace clockrace {
namespace {

template <class T>
std::size_t digest(const T* column, std::size_t size) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(column), size * sizeof(T)});
}

}  // namespace

std::vector<std::size_t> table_inputs(const Net& net, const SparsePlan& plan) {
  std::vector<std::size_t> inputs;
  const auto add = [&](auto... numbers) { (inputs.push_back(static_cast<std::size_t>(numbers)), ...); };
  const auto add_reads = [&](const Formula& formula, std::size_t rows) {
    for (const Node& node : formula.nodes)
      if (node.op == Op::load && (node.uses & uses::changing))
        add(node.a, node.b, node.indices ? digest(node.indices, rows) : 0);
    add(none);
  };
  add(plan.method, net.blocks.size(), digest(plan.derived.terms.data(), plan.derived.terms.size()));
  for (std::size_t b = 0; b < net.blocks.size(); ++b) {
    const Block& block = net.blocks[b];
    const BlockPlan& own = plan.blocks[b];
    add(block.size, block.uses, is_count(net, block), own.first_pool.index(), own.total, own.anonymous, own.is_weighed);
  }
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    const FamilyPlan& own = plan.families[f];
    add(family.actions.empty(), own.moves_tokens, own.mass_action, own.timed, own.per_token, own.memoryless, own.simple,
        own.certain, own.store, own.ties, own.lapses, own.contact, own.first_buffer, own.buffer_stride,
        own.moves.size());
    for (const Move& move : own.moves) add(move.place.base);
    for (const Arc& arc : own.inputs) add(arc.place.base, reinterpret_cast<std::uintptr_t>(arc.place.indices));
    for (const Formula* formula : timing_formulas(family)) add_reads(*formula, family.rows);
  }
  for (const std::uint32_t id : plan.derived.tracked) {
    const Derived& derived = net.derived[id];
    add(id, plan.derived.weighted[id].block);
    add_reads(derived.body, derived.offsets ? derived.offsets->back() : derived.count);
  }
  return inputs;
}

void take_tables(SparsePlan earlier, SparsePlan& plan) {
  plan.channels = std::move(earlier.channels);
  plan.delays.delays = std::move(earlier.delays.delays);
  plan.delays.effects = std::move(earlier.delays.effects);
  plan.delays.ready_buffers = std::move(earlier.delays.ready_buffers);
  plan.delays.first_delay = std::move(earlier.delays.first_delay);
  plan.delays.first_contact = std::move(earlier.delays.first_contact);
  plan.delays.most_clocks = earlier.delays.most_clocks;
  plan.delays.has_tokens = earlier.delays.has_tokens;
  plan.readers = std::move(earlier.readers);
  plan.first_untimed_reader = earlier.first_untimed_reader;
  plan.first_term_reader = earlier.first_term_reader;
  for (std::size_t b = 0; b < plan.blocks.size(); ++b) plan.blocks[b].has_readers = earlier.blocks[b].has_readers;
  for (std::size_t f = 0; f < plan.families.size(); ++f) {
    plan.families[f].effect = earlier.families[f].effect;
    plan.families[f].first_lasting_pool = earlier.families[f].first_lasting_pool;
  }
}

}  // namespace clockrace
