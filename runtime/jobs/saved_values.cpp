#include <clockrace/runtime/jobs/saved_values.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/clocks/fresh_future.hpp>
#include <clockrace/systems/expression/observables.hpp>
#include <clockrace/systems/firing/steps.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

// The first slots and the sizes of what a path has accumulated: counts of firings, integrals, maxima, and the origins
// of changes. Their order depends on the model alone.
std::vector<std::pair<std::uint32_t, std::uint32_t>> accumulated_slots(const Net& net) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> runs;
  for (const Block& block : net.blocks)
    if (block.kind == Block::Kind::counter) runs.emplace_back(block.first, block.size);
  for (const Derived& derived : net.derived) {
    if (derived.accumulates()) runs.emplace_back(derived.first, derived.slots());
    if (derived.kind == Derived::Kind::change) runs.emplace_back(derived.previous, derived.count);
  }
  return runs;
}

}  // namespace

std::size_t find_recorded(const Net& net, const std::string& name) {
  std::vector<std::string> known;
  for (const Variable& variable : net.layout.paths) known.push_back(variable.name);
  const auto found = std::ranges::find(known, name);
  if (found != known.end()) return static_cast<std::size_t>(found - known.begin());
  throw InputError(fmt::format("'{}' is not a place, a recorded observable or a parameter other than a list{}", name,
                               suggestion(name, known)));
}

const Block* find_stored(const Net& net, const std::string& name) {
  const auto found = std::ranges::find_if(net.blocks, [&](const Block& block) {
    return block.name == name && (block.kind == Block::Kind::place || block.kind == Block::Kind::parameter);
  });
  return found == net.blocks.end() ? nullptr : &*found;
}

std::vector<double> read_values(const Net& net, std::size_t variable, std::span<const ReplicateState> replicates) {
  const auto& [formula, elements] = net.recorded[variable];
  const std::vector<std::uint32_t> needed = derived_needed(net, {&formula});
  std::vector<double> values, scratch;
  values.reserve(replicates.size() * elements);
  for (const ReplicateState& replicate : replicates) {
    poll_interrupt(values.size());
    State state{const_cast<double*>(replicate.slots.data())};
    if (!needed.empty()) {
      scratch = replicate.slots;
      state = {scratch.data()};
      compute_observables(net, needed, state);
    }
    for (std::uint32_t k = 0; k < elements; ++k) values.push_back(evaluate(formula, state, k));
  }
  return values;
}

std::vector<double> checked_values(const Net& net, const Block& block, std::span<const double> given,
                                   std::size_t replicates) {
  if (given.size() != replicates * block.size)
    throw InputError(fmt::format("'{}' needs {} values, for {} replicates, not {}", block.name, replicates * block.size,
                                 replicates, given.size()));
  if (block.token_kind != none)
    throw InputError(fmt::format("'{}' cannot be set, as its tokens have attributes", block.name));
  std::vector<double> values(given.begin(), given.end());
  const auto id = static_cast<std::uint32_t>(&block - net.blocks.data());
  for (std::size_t k = 0; k < values.size(); ++k) {
    try {
      if (std::isnan(values[k])) throw PathFailure(Status::bad_value, "it is not a number");
      if (block.kind == Block::Kind::place) values[k] = valid_count(net, id, block.first + k % block.size, values[k]);
    } catch (const PathFailure& failure) {
      throw InputError(fmt::format("setting '{}' in replicate {}: {}", block.name, k / block.size, failure.what()));
    }
  }
  return values;
}

void write_values(const Net& net, const Block& block, std::span<const double> values,
                  std::span<ReplicateState> replicates, Variates& variates) {
  const std::vector<std::uint32_t> followers = derived_parameters(net, uses::parameters);
  auto value = values.begin();
  for (ReplicateState& replicate : replicates) {
    for (std::uint32_t slot = block.first; slot < block.first + block.size; ++slot, ++value) {
      if (block.kind == Block::Kind::place && *value < replicate.slots[slot])
        remove_saved_tokens(net, replicate, slot, *value, variates);
      replicate.slots[slot] = *value;
    }
    if (block.kind == Block::Kind::parameter) refresh(net, followers, {replicate.slots.data()});
  }
}

void measure_changes_from(const Net& net, std::span<const ReplicateState> before, std::span<ReplicateState> after) {
  const std::vector<std::uint32_t> recorded = derived_recorded(net);
  std::vector<std::uint32_t> changes = recorded;
  std::erase_if(changes, [&](std::uint32_t id) { return net.derived[id].kind != Derived::Kind::change; });
  std::vector<double> scratch;
  for (std::size_t k = 0; k < before.size() && !changes.empty(); ++k) {
    scratch = before[k].slots;
    compute_observables(net, recorded, {scratch.data()});
    for (const std::uint32_t id : changes) {
      const Derived& change = net.derived[id];
      std::copy_n(&scratch[change.previous], change.count, &after[k].slots[change.previous]);
    }
  }
}

void move_slots(const Net& from, const Net& to, std::span<ReplicateState> replicates) {
  std::vector<std::vector<double>> slots(replicates.size(), to.initial);
  std::map<std::uint32_t, std::uint32_t> first_slots;  // of each place, in the one net and in the other
  for (std::size_t v = 0; v < from.recorded.size(); ++v) {
    const Block* block = find_stored(to, from.layout.paths[v].name);
    if (!block) continue;
    if (block->kind == Block::Kind::place) first_slots[find_stored(from, block->name)->first] = block->first;
    const std::vector<double> values = read_values(from, v, replicates);
    for (std::size_t k = 0; k < slots.size(); ++k)
      std::copy_n(values.data() + k * block->size, block->size, slots[k].data() + block->first);
  }
  const auto old_runs = accumulated_slots(from), new_runs = accumulated_slots(to);
  assert(old_runs.size() == new_runs.size());
  const std::vector<std::uint32_t> followers = derived_parameters(to, uses::parameters);
  for (std::size_t k = 0; k < slots.size(); ++k) {
    ReplicateState& replicate = replicates[k];
    slots[k][slot::time] = replicate.time();
    for (std::size_t run = 0; run < old_runs.size(); ++run)
      std::copy_n(&replicate.slots[old_runs[run].first], old_runs[run].second, &slots[k][new_runs[run].first]);
    replicate.slots = std::move(slots[k]);
    refresh(to, followers, {replicate.slots.data()});
    for (auto* by_slot : {&replicate.arrivals, &replicate.records}) {
      for (auto& [slot, numbers] : std::exchange(*by_slot, {})) {
        const auto [old_first, new_first] = *std::prev(first_slots.upper_bound(slot));
        (*by_slot)[new_first + slot - old_first] = std::move(numbers);
      }
    }
  }
}

}  // namespace clockrace
