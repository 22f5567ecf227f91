#include <clockrace/runtime/compiler/estimates.hpp>

#include <clockrace/runtime/compiler/binder.hpp>
#include <clockrace/runtime/compiler/definitions.hpp>
#include <clockrace/runtime/model/limits.hpp>
#include <clockrace/systems/derived.hpp>
#include <clockrace/systems/expression/derivative.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace clockrace {
namespace {

// Rewrites formulas as their values under other parameters, or as their derivatives by one. Each derived value on the
// way gets a twin.
class Twins {
 public:
  // `seeds` has, by block, the parameters' other values, or their derivatives.
  Twins(Compilation& c, bool slope, std::map<std::uint32_t, Term> seeds)
      : c_(c), slope_(slope), seeds_(std::move(seeds)) {
    for (std::size_t id = 0, count = c.net.derived.size(); id < count; ++id) {
      const std::uint32_t block = c.net.derived[id].block;
      const Uses used = c.net.blocks[block].uses;
      if (!(used & uses::history) && !twins_.contains(block) && moves(c.net.derived[id].body)) twins_[block] = none;
    }
  }

  bool moves(const Formula& formula) const {
    return std::any_of(formula.nodes.begin(), formula.nodes.end(), [&](const Node& x) {
      return x.op == Op::load && (seeds_.contains(x.a) || twins_.contains(x.a));
    });
  }

  Term of(const Formula& formula) {
    const auto lacks_twin = [&](std::uint32_t block) { return twins_.contains(block) && twins_[block] == none; };
    for (const std::uint32_t id : derived_needed(c_.net, {&formula}, lacks_twin))
      if (lacks_twin(c_.net.derived[id].block)) add_twin(c_.net.derived[id].block);
    return rewritten(formula);
  }

  void replace(Formula& formula) {
    if (moves(formula)) formula = c_.formula(of(formula));
  }

 private:
  // All that it reads has its twin already.
  Term rewritten(const Formula& formula) {
    const auto leaf = [&](const Node& node) -> std::optional<NodeId> {
      if (node.op != Op::load) return std::nullopt;
      if (seeds_.contains(node.a)) return c_.node(seeds_.at(node.a));
      if (!twins_.contains(node.a)) return std::nullopt;
      const std::uint32_t twin = twins_[node.a];
      return c_.load(SlotColumn{twin, node.b - c_.net.blocks[node.a].first + c_.net.blocks[twin].first, node.indices})
          .node;
    };
    if (formula.empty()) return {slope_ ? 0.0 : 1.0};
    return c_.term(slope_ ? add_derivative(c_.graph, formula, leaf) : c_.graph.add(formula, leaf));
  }

  void add_twin(std::uint32_t block) {
    const Block original = c_.net.blocks[block];
    std::vector<Derived> parts;
    for (const std::uint32_t id : original.derived) {
      Derived part = c_.net.derived[id];
      part.body = c_.formula(rewritten(part.body));
      parts.push_back(std::move(part));
    }
    const std::uint32_t twin = c_.add_block(Block::Kind::derived, original.name, original.size, original.uses),
                        first = c_.net.blocks[twin].first;
    c_.net.blocks[twin].axes = original.axes;
    if (!slope_) std::copy_n(c_.net.initial.begin() + original.first, original.size, c_.net.initial.begin() + first);
    for (Derived& part : parts) {
      part.block = twin;
      part.first += first - original.first;
      c_.net.blocks[twin].derived.push_back(static_cast<std::uint32_t>(c_.net.derived.size()));
      c_.net.derived.push_back(std::move(part));
    }
    twins_[block] = twin;
  }

  Compilation& c_;
  bool slope_;
  std::map<std::uint32_t, Term> seeds_;
  std::map<std::uint32_t, std::uint32_t> twins_;  // none until it is needed
};

constexpr std::string_view score_prefix = "score_";

std::vector<std::string> ledger_names(const ModelDescription& model) {
  std::vector<std::string> names;
  if (!model.proposal.empty()) names.emplace_back("log_weight");
  for (const Text& parameter : model.run.score) {
    const std::string name = std::string(score_prefix) + parameter.text;
    if (!std::count(names.begin(), names.end(), name)) names.push_back(name);
  }
  return names;
}

Term term_of(Compilation& c, const Formula& formula) {
  return formula.empty() ? Term{1} : c.term(c.graph.add(formula));
}

// What multiplies the rate or weight: 0 while the instance is not enabled.
Term ways_of(Compilation& c, const Family& family) {
  Term ways{1};
  for (const Arc& arc : family.arcs) {
    if (arc.need.is(0)) continue;
    const Term need = arc.need.numbers ? c.term(c.graph.column(arc.need.numbers)) : Term{arc.need.constant};
    ways = c.apply(Op::multiply, ways,
                   family.mass_action ? c.apply(Op::choose, c.load(arc.place), need)
                                      : c.apply(Op::less_equal, need, c.load(arc.place)));
  }
  return c.apply(Op::select, term_of(c, family.guard), ways, {0});
}

void add_term(Compilation& c, Family& family, std::uint32_t ledger, const Term& jump, const Term& rate) {
  const Term ways = ways_of(c, family), drift = c.apply(Op::multiply, c.apply(Op::subtract, {0}, rate), ways);
  // A rate that uses the marking need not be a number while it is not needed.
  const bool safe = !(c.uses(rate) & uses::changing) && family.guard.empty();
  family.terms.push_back({ledger, c.hoisted(jump, family.rows),
                          c.hoisted(safe ? drift : c.apply(Op::select, ways, drift, {0}), family.rows)});
}

// `gap` is how the rate that matters differs from the sampled one. Where that is 0 there must be no gap, or firings
// that matter are never seen. The compiler checks steady rates, and one that follows the marking spoils its ledger. For
// one in t, a further ledger adds up the time for which there was such a gap.
void add_gap(Compilation& c, Family& family, std::uint32_t ledger, const Term& jump, const Term& gap,
             const Term& sampled) {
  const bool in_time = (c.uses(gap) | c.uses(sampled)) & uses::time;
  const bool spoils = !in_time && ((c.uses(gap) | c.uses(sampled)) & uses::changing);
  add_term(c, family, ledger, jump,
           spoils ? c.apply(Op::select, sampled, gap, c.apply(Op::select, gap, {NAN}, {0})) : gap);
  if (!in_time) return;
  // A comparison would set the quadrature searching for its every turn.
  const Term has_gap = c.apply(Op::min, c.apply(Op::multiply, c.apply(Op::abs, gap), {1e30}), {1});
  const Term unseen = c.apply(Op::select, ways_of(c, family), c.apply(Op::select, sampled, {0}, has_gap), {0});
  const auto further = static_cast<std::uint32_t>(ledger_names(c.description).size());
  family.terms.push_back({further, c.formula({0}), c.hoisted(unseen, family.rows)});
  c.net.ledgers = further + 1;
}

bool races_by_rate(const Family& family) {
  return family.timing == Timing::hazard || family.timing == Timing::immediate;
}
Formula& rate_of(Family& family) { return family.timing == Timing::hazard ? family.rate : family.weight; }

ClockView view_of(const Family& family, std::uint32_t ledger, double sign = 1) {
  return {ledger, sign, family.law, family.speed, family.hazard_ratio};
}

bool moves_clocks(const Twins& twins, const Family& family) {
  return twins.moves(family.speed) || twins.moves(family.hazard_ratio) ||
         std::any_of(family.law.values.begin(), family.law.values.end(),
                     [&](const Formula& x) { return twins.moves(x); });
}

void add_score(Compilation& c, std::uint32_t ledger, std::uint32_t block) {
  Twins slope(c, true, {{block, Term{1}}});
  for (Family& family : c.net.families) {
    if (races_by_rate(family) && slope.moves(rate_of(family))) {
      const Term rise = slope.of(rate_of(family));
      const Term rate = term_of(c, rate_of(family));
      add_gap(c, family, ledger, c.apply(Op::divide, rise, rate), rise, rate);
    } else if (moves_clocks(slope, family)) {
      ClockView view = view_of(family, ledger);
      for (const Formula& value : family.law.values) view.slopes.push_back(c.formula(slope.of(value)));
      for (const Formula* value : {&family.speed, &family.hazard_ratio})
        view.slopes.push_back(c.formula(slope.of(*value)));
      family.views.push_back(std::move(view));
    }
  }
}

// The families then run on the proposal's values. All else, such as an observable, keeps the model's.
void add_proposal(Compilation& c) {
  std::map<std::uint32_t, Term> values;
  for (const Assignment& entry : c.description.proposal) {
    const Scope scope = scope_of("[proposal]", entry.name.source);
    values[defined(c, entry.name.text, scope).block] =
        bind_key(c, scope, entry.value, entry.name.text, uses::swept | uses::tuned);
  }
  Twins sampled(c, false, std::move(values));
  for (Family& family : c.net.families) {
    if (races_by_rate(family) && sampled.moves(rate_of(family))) {
      const Term own = term_of(c, rate_of(family)), other = sampled.of(rate_of(family));
      add_gap(c, family, 0, c.apply(Op::log, c.apply(Op::divide, own, other)), c.apply(Op::subtract, own, other),
              other);
      sampled.replace(rate_of(family));
      sampled.replace(family.unchecked_rate);
    } else if (moves_clocks(sampled, family)) {
      family.views.push_back(view_of(family, 0));
      for (Formula& value : family.law.values) sampled.replace(value);
      sampled.replace(family.speed);
      sampled.replace(family.hazard_ratio);
      family.views.push_back(view_of(family, 0, -1));
    }
  }
}

void add_ledgers(Compilation& c, const std::vector<std::string>& names) {
  c.net.ledgers = std::max(c.net.ledgers, static_cast<std::uint32_t>(names.size()));
  c.net.first_ledger = c.net.blocks[c.add_block(Block::Kind::local, "ledgers", c.net.ledgers, uses::local)].first;
  for (const std::string& name : names) c.net.layout.extras.push_back({"outcome/" + name});
}

void lower_splitting(Compilation& c, const SplittingDescription& given) {
  const Scope scope = scope_of("[splitting]", given.importance ? given.importance.source : Source{c.description.file});
  if (!given.importance || !given.levels || !given.copies) scope.fail("it needs `importance`, `levels` and `copies`");
  if (c.net.ledgers > 0) scope.fail("it cannot be combined with `score` or [proposal]");
  Splitting& splitting = c.net.splitting;
  splitting.importance =
      c.formula(bind_key(c, scope, given.importance, "importance", uses::parameters | uses::marking));
  const Scope levels = scope.with(given.levels, "levels", 0), copies = scope.with(given.copies, "copies", 0);
  for (const Term& level : bind_list(c, levels, parse_expression(given.levels)).entries) {
    if (!std::isfinite(level.constant) || (!splitting.levels.empty() && level.constant <= splitting.levels.back()))
      levels.fail("the levels must be finite and rise");
    splitting.levels.push_back(level.constant);
  }
  if (splitting.levels.empty() || splitting.levels.size() > limits::levels)
    levels.fail(fmt::format("there must be 1 to {} levels", limits::levels));
  const List counts = bind_list(c, copies, parse_expression(given.copies));
  if (!counts.shape.empty() && counts.entries.size() + 1 != splitting.levels.size())
    copies.fail("it is one number, or a list with one for each level but the last");
  for (std::size_t k = 0; k + 1 < splitting.levels.size(); ++k) {
    const double count = counts.entries[counts.shape.empty() ? 0 : k].constant;
    if (!(count >= 1 && count <= 1e9 && count == std::floor(count)))
      copies.fail(fmt::format("{} is not a whole number from 1", count));
    splitting.copies.push_back(static_cast<std::uint32_t>(count));
  }
  c.net.recorded.clear();
  c.net.layout.paths.clear();
  c.net.layout.extras.push_back({"outcome/reached"});
}

}  // namespace

void lower_estimates(Compilation& c) {
  const ModelDescription& model = c.description;
  if (c.net.layout.approximate) return;
  c.net.weighted = !model.proposal.empty();
  const std::vector<std::string> names = ledger_names(model);
  if (!names.empty()) refuse_biased(c);
  for (std::uint32_t ledger = c.net.weighted; ledger < names.size(); ++ledger)
    add_score(c, ledger, c.symbols.at(names[ledger].substr(score_prefix.size())).block);
  if (c.net.weighted) add_proposal(c);
  if (!names.empty()) add_ledgers(c, names);
  if (model.splitting) lower_splitting(c, *model.splitting);
}

void lower_likelihood(Compilation& c) {
  refuse_unobserved(c);
  c.net.follows_log = true;
  for (Family& family : c.net.families) {
    if (family.timing == Timing::delay) family.views.push_back(view_of(family, 0));
    if (!races_by_rate(family)) continue;
    const Term rate = term_of(c, rate_of(family));
    add_term(c, family, 0,
             c.apply(Op::log, family.mass_action ? c.apply(Op::multiply, rate, ways_of(c, family)) : rate), rate);
  }
  add_ledgers(c, {"log_likelihood"});
}

}  // namespace clockrace
