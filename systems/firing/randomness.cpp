#include <clockrace/systems/firing/randomness.hpp>

#include <clockrace/systems/expression/reads.hpp>
#include <clockrace/systems/firing/schedule.hpp>
#include <clockrace/systems/firing/steps.hpp>

namespace clockrace {
namespace {

bool has_draws(const Family& family) {
  bool found = false;
  for_each_step(family.actions, [&](const Step& step) {
    found |= step.kind == Step::Kind::draw_law || step.kind == Step::Kind::draw_count;
  });
  return found;
}

bool is_timed(const Family& family) { return family.timing == Timing::hazard || family.timing == Timing::delay; }

bool may_coincide(const Net& net) {
  const auto varies = [](const Formula& at) { return (at.uses() & ~uses::row) != 0; };
  std::size_t sudden = most_due_together(net);
  for (const Family& family : net.families) {
    const bool has_known_times =
        family.timing == Timing::at && family.repeat.empty() && std::ranges::none_of(family.at, varies);
    if (!is_timed(family) && !has_known_times) sudden += family.rows;
  }
  const auto is_sudden = [](const Family& family) { return !is_timed(family); };
  const auto first = std::ranges::find_if(net.families, is_sudden);
  return sudden > 1 && (std::ranges::count_if(net.families, is_sudden) > 1 || first->rows > 1);
}

// Firings commute unless one changes a slot that another reads.
class SlotUsers {
 public:
  explicit SlotUsers(const Net& net) : net_(net), readers_(net.initial.size()), writers_(net.initial.size()) {}

  void add(std::uint32_t id) {
    const Family& family = net_.families[id];
    Formulas formulas{&family.guard, &family.priority, &family.weight};
    for (std::uint32_t row = 0; row < family.rows; ++row) {
      const Instance instance{id, row};
      for (const Arc& arc : family.arcs) {
        if (arc.need[row] != 0) readers_[arc.place[row]].add(instance);
        if (arc.change[row] != 0) writers_[arc.place[row]].add(instance);
      }
      for (const Formula* formula : formulas) read(*formula, row, instance);
      add_steps(family.actions, row, instance);
    }
    read_through_derived(family);
  }

  bool commute() const {
    for (std::size_t slot = 0; slot < readers_.size(); ++slot) {
      const Users &readers = readers_[slot], &writers = writers_[slot];
      if (readers.first && writers.first &&
          (readers.are_several || writers.are_several || readers.first != writers.first))
        return false;
    }
    return true;
  }

 private:
  struct Users {
    std::optional<Instance> first;
    bool are_several = false;

    void add(Instance instance) {
      if (!first) first = instance;
      are_several |= first != instance;
    }
  };

  void read(const Formula& formula, std::size_t row, Instance instance) {
    for (const Node& node : formula.nodes)
      if (node.op == Op::load) readers_[slot_of(node, row)].add(instance);
  }

  void add_steps(const std::vector<Step>& steps, std::size_t row, Instance instance) {
    for (const Step& step : steps) {
      if (step.kind == Step::Kind::tally) continue;
      if (step.kind == Step::Kind::loop) {
        for (std::uint32_t inner = (*step.offsets)[row]; inner < (*step.offsets)[row + 1]; ++inner)
          add_steps(step.body, inner, instance);
        continue;
      }
      read(step.value, row, instance);
      if (net_.blocks[step.target.block].kind == Block::Kind::local) continue;
      readers_[step.target[row]].add(instance);
      writers_[step.target[row]].add(instance);
    }
  }

  // All the slots behind a derived value count as read, by several.
  void read_through_derived(const Family& family) {
    Formulas formulas, bodies;
    add_formulas(family, formulas);
    const std::vector<bool> is_read = blocks_read(net_, formulas);
    for (const Derived& derived : net_.derived)
      if (is_read[derived.block]) bodies.push_back(&derived.body);
    const std::vector<bool> is_behind = blocks_read(net_, bodies);
    for (std::size_t block = 0; block < is_behind.size(); ++block)
      if (is_behind[block])
        std::fill_n(readers_.begin() + net_.blocks[block].first, net_.blocks[block].size, Users{Instance(), true});
  }

  const Net& net_;
  std::vector<Users> readers_, writers_;
};

// A tie is broken at random.
bool may_tie(const Net& net) {
  if (!may_coincide(net)) return false;
  SlotUsers users(net);
  for (std::uint32_t id = 0; id < net.families.size(); ++id) {
    if (net.families[id].trigger) return true;
    if (!is_timed(net.families[id])) users.add(id);
  }
  return !net.stop.empty() || !users.commute();
}

}  // namespace

bool may_be_random(const Net& net) {
  if (net.method != Method::ode && std::ranges::any_of(net.families, is_timed)) return true;
  return net.follows_tokens() || std::ranges::any_of(net.families, has_draws) || may_tie(net);
}

}  // namespace clockrace
