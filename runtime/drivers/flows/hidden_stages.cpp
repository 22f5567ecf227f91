#include <clockrace/runtime/drivers/flows/hidden_stages.hpp>

#include <clockrace/runtime/drivers/flows/stage_chain.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/laws/law_form.hpp>

#include <numeric>
#include <set>

namespace clockrace {
namespace {

// Every token of its place has one clock, which runs from the token's arrival until it takes the token.
bool is_uninterrupted(const Family& family) {
  if (family.timing != Timing::delay || family.per == none || family.needs_other_tokens()) return false;
  for (const Formula* key : {&family.guard, &family.servers, &family.speed, &family.hazard_ratio, &family.age})
    if (!key->empty()) return false;
  std::set<std::uint32_t> places;
  for (std::uint32_t row = 0; row < family.rows; ++row) places.insert(family.arcs[family.per].place[row]);
  return places.size() == family.rows && family.arcs[family.per].change.is(-1) && !family.reads_waited &&
         !(family.law.uses & uses::changing) && family.views.empty();
}

bool takes(const Family& family, const Arc& arc) {
  for (std::uint32_t row = 0; row < family.rows; ++row)
    if (arc.change[row] < 0) return true;
  return false;
}

// Whatever else takes its tokens does so one at a time, at random and by mass action.
bool needs_no_identity(const Net& net, const Family& delay) {
  const std::uint32_t block = delay.arcs[delay.per].place.block;
  if (assigned_blocks(net)[block]) return false;
  for (const Family& family : net.families) {
    if (&family == &delay) continue;
    if (family.per != none && family.arcs[family.per].place.block == block) return false;
    int taken = 0;
    for (const Arc& arc : family.arcs) {
      if (arc.place.block != block || !takes(family, arc)) continue;
      const bool at_random = family.timing == Timing::hazard && family.mass_action && family.take == Take::random;
      if (!at_random || !arc.need.is(1) || !arc.change.is(-1) || !family.terms.empty() || family.reads_waited)
        return false;
      ++taken;
    }
    if (taken > 1) return false;
  }
  return true;
}

// About the most that a token can expect to make. A chain that leads back is that of a constant law.
double moves_of_a_token(const Graph& g, const StageChain& chain, const LawFormula& law) {
  if (std::ranges::all_of(chain.moves, [](const StageChain::Move& move) { return move.to > move.from; }))
    return chain.stages;
  double fastest = 0;
  for (const StageChain::Move& move : chain.moves)
    fastest = std::max(fastest, g.value_of(move.rate).value_or(infinity));
  return std::max<double>(chain.stages, law.constant ? fastest * mean(*law.constant) : infinity);
}

class Stager {
 public:
  explicit Stager(const Net& net) : staged_{net, {}, std::vector<std::uint32_t>(net.families.size())} {
    std::iota(staged_.origins.begin(), staged_.origins.end(), 0);
  }

  void stage(std::uint32_t delay, Graph& g, const StageChain& chain) {
    const Family& family = net().families[delay];
    const StagedNet::Place place{family.arcs[family.per].place.block, static_cast<std::uint32_t>(net().blocks.size()),
                                 chain.stages};
    staged_.places.push_back(place);
    add_blocks(place);
    add_arrivals(place);
    for (auto f = static_cast<std::uint32_t>(net().families.size()); f-- > 0;)
      replace(f, f == delay ? moves_of(net().families[f], place, g, chain) : removals_of(net().families[f], place));
  }

  StagedNet finish() { return std::move(staged_); }

 private:
  Net& net() { return staged_.net; }

  SlotColumn in_stage(const SlotColumn& slots, const StagedNet::Place& place, std::uint32_t stage) {
    const std::uint32_t block = place.first_stage + stage;
    return {block, slots.base - net().blocks[place.block].first + net().blocks[block].first, slots.indices};
  }

  void add_blocks(const StagedNet::Place& place) {
    const Block whole = net().blocks[place.block];
    for (std::uint32_t stage = 0; stage < place.stages; ++stage) {
      net().blocks.push_back(whole);
      net().blocks.back().first = static_cast<std::uint32_t>(net().initial.size());
      for (std::uint32_t k = 0; k < whole.size; ++k)
        net().initial.push_back(stage == 0 ? net().initial[whole.first + k] : 0);
    }
    if (predictable_blocks(net())[place.block]) return;
    const std::uint32_t* elements = net().add_row_numbers(whole.size);
    Graph g;
    const Step copy{.target = in_stage({place.block, whole.first, elements}, place, 0),
                    .value = g.extract(g.load(place.block, whole.first, whole.uses | uses::row, elements))};
    net().setups.push_back({whole.name, {}, whole.size, {copy}});
  }

  void add_arrivals(const StagedNet::Place& place) {
    for (Family& family : net().families)
      for (const Arc& arc : std::vector(family.arcs))
        if (arc.place.block == place.block && !takes(family, arc) && !arc.change.is(0))
          family.arcs.push_back({in_stage(arc.place, place, 0), {}, arc.change});
  }

  // The family, with its arc's token coming from one stage.
  Family from_stage(Family family, std::size_t arc, const StagedNet::Place& place, std::uint32_t stage) {
    family.arcs[arc].need = {};
    family.arcs.push_back({in_stage(family.arcs[arc].place, place, stage), {1}, {-1}});
    return family;
  }

  std::vector<Family> removals_of(const Family& family, const StagedNet::Place& place) {
    std::vector<Family> parts;
    for (std::size_t arc = 0; arc < family.arcs.size(); ++arc)
      if (family.arcs[arc].place.block == place.block && takes(family, family.arcs[arc]))
        for (std::uint32_t stage = 0; stage < place.stages; ++stage)
          parts.push_back(from_stage(family, arc, place, stage));
    return parts;
  }

  std::vector<Family> moves_of(const Family& delay, const StagedNet::Place& place, Graph& g, const StageChain& chain) {
    std::vector<Family> parts;
    for (const StageChain::Move& move : chain.moves) {
      Family part{
          .name = delay.name, .source = delay.source, .rows = delay.rows, .is_hidden = move.to != StageChain::end};
      if (part.is_hidden) {
        const SlotColumn& slots = delay.arcs[delay.per].place;
        part.arcs = {{in_stage(slots, place, move.from), {1}, {-1}}, {in_stage(slots, place, move.to), {}, {1}}};
      } else {
        part.arcs = from_stage(delay, delay.per, place, move.from).arcs;
        part.actions = delay.actions;
      }
      part.rate = part.unchecked_rate = g.extract(move.rate);
      part.mass_action = true;
      parts.push_back(std::move(part));
    }
    return parts;
  }

  // The last part keeps the family's number.
  void replace(std::uint32_t family, std::vector<Family> parts) {
    if (parts.empty()) return;
    net().families[family] = std::move(parts.back());
    parts.pop_back();
    for (Family& part : parts) {
      net().families.push_back(std::move(part));
      net().layout.transitions.push_back(TransitionLabels(net().layout.transitions[family]));
      staged_.origins.push_back(std::uint32_t{staged_.origins[family]});
    }
  }

  StagedNet staged_;
};

}  // namespace

std::optional<StagedNet> with_hidden_stages(const Net& net, const std::function<bool(std::uint32_t, double)>& wanted) {
  std::optional<Stager> stager;
  for (std::uint32_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    if (!is_uninterrupted(family) || !needs_no_identity(net, family)) continue;
    // Only making the law checks that its matrices fit together.
    if (family.law.uses != 0 && family.law.form->name() == "ph") continue;
    Graph g;
    const std::optional<StageChain> chain = stage_chain(g, family.law);
    if (!chain || chain->moves.empty() || !wanted(f, moves_of_a_token(g, *chain, family.law))) continue;
    if (!stager) stager.emplace(net);
    stager->stage(f, g, *chain);
  }
  return stager ? std::optional(stager->finish()) : std::nullopt;
}

}  // namespace clockrace
