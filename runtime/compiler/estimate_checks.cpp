#include <clockrace/runtime/compiler/estimates.hpp>

#include <clockrace/runtime/compiler/functions.hpp>
#include <clockrace/systems/expression/bounds.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/firing/start.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/laws/law_form.hpp>

#include <fmt/format.h>

#include <unordered_set>

namespace clockrace {
namespace {

// The formula, and the bodies of the wanted derived values that it reads.
std::vector<const Formula*> with_its_parts(const Net& net, const Formula& formula,
                                           const std::function<bool(std::uint32_t)>& wanted = {}) {
  std::vector<const Formula*> all{&formula};
  for (const std::uint32_t id : derived_needed(net, all, wanted)) all.push_back(&net.derived[id].body);
  return all;
}

// A duration that is repeated is kept as a survival, so a change of law can cut it short of an age that it has already
// been seen to pass. The functionals have no density for that.
bool repeats_changing_law(const Family& family) {
  return family.memory.rewinds() && ((family.law.uses | family.hazard_ratio.uses()) & uses::changing);
}

class BiasCheck {
 public:
  explicit BiasCheck(const Net& net) : net_(net) {}

  void run() {
    for (const Setup& setup : net_.setups) {
      const Block& target = net_.blocks[setup.steps.back().target.block];
      steps(setup.steps, setup.source,
            target.kind == Block::Kind::place ? "the initial marking of '" + setup.name + "'"
                                              : "the first value of '" + setup.name + "'");
    }
    forbid(net_.stop, {}, "`stop`");
    for (const Family& family : net_.families) check(family);
  }

 private:
  [[noreturn]] void refuse(const Formula& formula, const Source& source, const std::string& what) const {
    std::string name;
    for (const Formula* part : with_its_parts(net_, formula))
      for (const Node& node : part->nodes)
        if (node.op == Op::load && net_.blocks[node.a].kind == Block::Kind::parameter && (node.uses & uses::tuned))
          name = net_.blocks[node.a].name;
    throw InputError(source,
                     fmt::format("a score or proposal for '{}' would be biased, because it moves {}", name, what));
  }

  void forbid(const Formula& formula, const Source& source, const std::string& what) const {
    if (formula.uses() & uses::tuned) refuse(formula, source, what);
  }

  void steps(const std::vector<Step>& all, const Source& source, const std::string& what) const {
    for_each_step(all, [&](const Step& step) {
      const bool is_tally = step.kind == Step::Kind::tally;
      for (const Formula* formula : formulas_of(step))
        forbid(*formula, source, is_tally ? "the tally '" + net_.layout.tallies[step.tally].name + "'" : what);
      const Block& target = net_.blocks[step.target.block];
      if ((target.uses & uses::tuned) && (target.uses & uses::assigned))
        throw InputError(source,
                         fmt::format("a score or proposal would be biased, because `do` assigns '{}'", target.name));
    });
  }

  // A parameter may move a number smoothly, but not move the point at which it steps.
  void smooth(const Formula& formula, const Source& source, const std::string& what) {
    if (!(formula.uses() & uses::tuned)) return;
    const auto unseen = [&](std::uint32_t block) { return smooth_blocks_.insert(block).second; };
    for (const Formula* part : with_its_parts(net_, formula, unseen)) {
      for (const Node& node : part->nodes) {
        if ((has_jumps(node) && (node.uses & uses::tuned)) ||
            (node.op == Op::select && (part->nodes[node.a].uses & uses::tuned)))
          refuse(formula, source, "a condition or step in " + what);
      }
    }
  }

  // As it is at the start.
  bool has_ends(const Family& family) {
    try {
      if (start_.empty()) start_ = first_state(net_);
      const Law law = current_law(family.law, {start_.data()}, 0);
      return first_age(law) > 0 || last_age(law) < infinity;
    } catch (const PathFailure&) {
      return true;
    }
  }

  void check(const Family& family) {
    const auto of = [&](std::string_view key) { return fmt::format("the {} of '{}'", key, family.name); };
    const std::pair<const Formula*, std::string_view> fixed[]{{&family.guard, "guard"},
                                                              {&family.servers, "`servers`"},
                                                              {&family.age, "`age`"},
                                                              {&family.priority, "priority"},
                                                              {&family.repeat, "`at` times"}};
    for (const auto& [formula, key] : fixed) forbid(*formula, family.source, of(key));
    for (const Formula& time : family.at) forbid(time, family.source, of("`at` times"));
    steps(family.actions, family.source, of("`do` or outputs"));
    if (family.timing != Timing::immediate) forbid(family.weight, family.source, of("weight in ties"));
    for (const Formula* formula : timing_formulas(family)) smooth(*formula, family.source, of("timing"));
    if (family.timing != Timing::delay || family.rows == 0) return;
    for (const Formula* formula : timing_formulas(family))
      if (repeats_changing_law(family)) forbid(*formula, family.source, of("repeated duration, under a changing law,"));
    const bool atoms = family.law.form->can_tie();
    for (std::size_t k = 0; k < family.law.values.size(); ++k)
      if (atoms || family.law.form->moves_support(k))
        forbid(family.law.values[k], family.source, of("support of the law"));
    if (atoms) forbid(family.hazard_ratio, family.source, of("atoms of the law"));
    if ((family.speed.uses() & uses::tuned) && (atoms || family.memory.rewinds() || has_ends(family)))
      refuse(family.speed, family.source, of("support of the delay"));
  }

  const Net& net_;
  std::unordered_set<std::uint32_t> smooth_blocks_;
  std::vector<double> start_;
};

}  // namespace

void refuse_biased(const Compilation& c) { BiasCheck(c.net).run(); }

void refuse_unobserved(const Compilation& c) {
  if (c.net.follows_tokens())
    throw InputError({c.description.file},
                     "the likelihood of events is not known for a model whose tokens have attributes, or whose rates "
                     "read `waited`, or whose `do` reads it of a token that stays");
  const auto refuse_draws = [](const std::vector<Step>& steps, const Source& source, const std::string& name) {
    for_each_step(steps, [&](const Step& step) {
      if (step.kind != Step::Kind::assign)
        throw InputError(
            source,
            fmt::format("'{}' makes a random draw, which events do not record, so they have no likelihood of their own",
                        name));
    });
  };
  std::vector<bool> has_clocks(c.net.blocks.size());
  for (const Family& family : c.net.families)
    if (family.per != none) has_clocks[family.arcs[family.per].place.block] = true;
  for (const Setup& setup : c.net.setups) refuse_draws(setup.steps, setup.source, setup.name);
  for (const Family& family : c.net.families) {
    refuse_draws(family.actions, family.source, family.name);
    for_each_step(family.actions, [&](const Step& step) {
      if (family.take == Take::random && has_clocks[step.target.block])
        throw InputError(
            family.source,
            fmt::format(
                "the `do` of '{}' may take tokens with clocks at random, and events leave open which; set `take`",
                family.name));
    });
    if (repeats_changing_law(family))
      throw InputError(
          family.source,
          fmt::format("'{}' repeats a duration whose law or hazard ratio changes, so its firings have no density",
                      family.name));
    if (family.reads_mark)
      throw InputError(family.source, fmt::format("'{}' reads `mark`, which events do not record", family.name));
    if (family.timing != Timing::immediate && (family.weight.uses() & uses::swept))
      throw InputError(family.source,
                       fmt::format("the weight of '{}' is swept, but a likelihood leaves out the order of tied clocks",
                                   family.name));
  }
}

}  // namespace clockrace
