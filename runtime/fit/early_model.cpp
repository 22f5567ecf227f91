#include <clockrace/runtime/fit/early_model.hpp>

#include <clockrace/systems/expression/bounds.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/laws/law_form.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

#include <utility>

namespace clockrace {
namespace {

bool holds(const Block& block, std::uint32_t slot) { return slot >= block.first && slot < block.first + block.size; }

bool sets_up(const Setup& setup, std::uint32_t block) { return setup.steps.back().target.block == block; }

void add_writes(const Family& family, std::vector<bool>& written) {
  for (const Arc& arc : family.arcs)
    if (!arc.change.is(0)) written[arc.place.block] = true;
  for_each_step(family.actions, [&](const Step& step) {
    if (step.kind != Step::Kind::loop && step.kind != Step::Kind::tally) written[step.target.block] = true;
  });
}

}  // namespace

EarlyModel::EarlyModel(const Net& net, Graph& graph, const std::vector<double>& swept, double end)
    : net_(net), graph_(graph), swept_(swept), end_(end), written_(net.blocks.size()) {
  for (const Derivative& derivative : net.derivatives) written_[derivative.block] = true;
  const std::vector<bool> flowing = written_;
  for (const Family& family : net.families) add_writes(family, written_);
  find_when();
  written_ = flowing;
  for (std::size_t f = 0; f < when_.size(); ++f)
    if (when_[f] != When::late) add_writes(net.families[f], written_);
}

EarlyModel::When EarlyModel::when_due(const Formula& at, std::uint32_t rows) {
  const Formula time = graph_.extract(fold(at, Window::closed));
  if (time.uses() & ~uses::row) return When::early;
  When earliest = When::late;
  for (std::uint32_t row = 0; row < rows; ++row) {
    const double due = decimal_time(evaluate(time, {}, row));
    earliest = std::min(earliest, due > end_ ? When::late : due == end_ ? When::at_end : When::early);
  }
  return earliest;
}

void EarlyModel::find_when() {
  std::vector<bool> written_at_end(net_.blocks.size());
  for (const Family& family : net_.families) {
    When when = family.timing == Timing::at ? When::late : When::early;
    for (const Formula& at : family.at) when = std::min(when, when_due(at, family.rows));
    when_.push_back(when);
    if (when == When::at_end) add_writes(family, written_at_end);
  }
  if (is_seen_at_end(written_at_end)) std::ranges::replace(when_, When::at_end, When::early);
}

// By an observation, or by what else may fire at that instant.
bool EarlyModel::is_seen_at_end(const std::vector<bool>& written) const {
  Formulas seen;
  if (!net_.stop.empty()) seen.push_back(&net_.stop);
  for (const Observation& observation : net_.observations) add_formulas(observation.law, seen);
  for (std::size_t f = 0; f < when_.size(); ++f) {
    const Family& family = net_.families[f];
    const bool is_gradual =
        family.timing == Timing::hazard || (family.timing == Timing::delay && !family.law.form->can_tie());
    const bool is_over =
        family.at.size() == 1 && family.rows == 1 && family.repeat.empty() && family.at[0].is_constant();
    if (is_gradual || is_over || when_[f] != When::early) continue;
    add_formulas(family, seen);
    if (std::ranges::any_of(family.arcs, [&](const Arc& arc) { return written[arc.place.block]; })) return true;
  }
  const std::vector<bool> read = blocks_read(net_, seen);
  for (std::size_t block = 0; block < read.size(); ++block)
    if (read[block] && written[block]) return true;
  return false;
}

std::optional<double> EarlyModel::known_value(const Node& load, Window window) {
  const Block& block = net_.blocks[load.a];
  if (block.kind == Block::Kind::derived) {
    if (block.derived.size() != 1 || net_.derived[block.derived[0]].kind != Derived::Kind::value) return std::nullopt;
    const Derived& derived = net_.derived[block.derived[0]];
    return graph_.value_of(fold(derived.body, window, derived.count));
  }
  const bool is_still =
      block.kind == Block::Kind::parameter || block.kind == Block::Kind::counter || block.kind == Block::Kind::place;
  if (!is_still || written_[load.a]) return std::nullopt;
  for (std::size_t k = 0; k < swept_.size(); ++k)
    if (holds(block, net_.swept_slots[k])) return block.size == 1 ? std::optional(swept_[k]) : std::nullopt;
  for (const Setup& setup : net_.setups)
    if (sets_up(setup, load.a))
      return setup.steps.size() == 1 ? graph_.value_of(fold(setup.steps[0].value, window)) : std::nullopt;
  const auto initial = std::span(net_.initial).subspan(block.first, block.size);
  if (!load.indices) return net_.initial[load.b];
  return std::ranges::count(initial, initial[0]) == std::ssize(initial) ? std::optional(initial[0]) : std::nullopt;
}

NodeId EarlyModel::fold(const Formula& formula, Window window, std::size_t rows) {
  const auto leaf_or_value = [&](const Node& leaf) {
    const std::optional<double> value = leaf.op == Op::load ? known_value(leaf, window) : std::nullopt;
    return value ? graph_.constant(*value) : graph_.add_leaf(leaf);
  };
  const Formula known = graph_.extract(graph_.add(formula, leaf_or_value));
  const std::vector<Bounds> bounds = add_all_bounds(graph_, known, [&](const Node& leaf) -> Bounds {
    if (leaf.op == Op::load && leaf.a == 0 && leaf.b == slot::time)
      return {graph_.constant(0), graph_.constant(window == Window::open ? end_ * (1 - 1e-13) : end_), true};
    if (leaf.op != Op::column || rows == 0) return {graph_.add_leaf(leaf), graph_.add_leaf(leaf)};
    const auto [least, greatest] = std::ranges::minmax(std::span(leaf.numbers, rows));
    return {graph_.constant(least), graph_.constant(greatest)};
  });
  std::vector<NodeId> ids;
  for (const Node& node : known.nodes) {
    const Bounds& own = bounds[ids.size()];
    const auto operand = [&](int k) { return k < arity(node.op) ? ids[operands(node)[k]] : 0; };
    if (own.exact() && graph_.value_of(own.low)) {
      ids.push_back(own.low);
    } else {
      ids.push_back(arity(node.op) == 0 ? graph_.add_leaf(node)
                                        : graph_.remake(node, operand(0), operand(1), operand(2)));
    }
  }
  return ids.back();
}

void EarlyModel::sign(const Formula& formula, Window window, std::size_t rows) {
  if (formula.empty()) return;
  const NodeId root = fold(formula, window, rows);
  signature_.push_back(root);
  for (const NodeId id : graph_.reachable({root}))
    if (graph_[id].op == Op::load) sign_block(graph_[id].a, window);
}

void EarlyModel::sign(const Formulas& formulas, Window window) {
  for (const Formula* formula : formulas) sign(*formula, window);
}

// What gives its slots their values.
void EarlyModel::sign_block(std::uint32_t block, Window window) {
  if (!signed_.emplace(block, window).second) return;
  for (const std::uint32_t id : net_.blocks[block].derived) {
    const Derived& derived = net_.derived[id];
    sign(derived.body, derived.kind == Derived::Kind::integral ? Window::open : window,
         derived.kind == Derived::Kind::value ? derived.count : 0);
  }
  for (std::size_t k = 0; k < swept_.size(); ++k)
    if (holds(net_.blocks[block], net_.swept_slots[k])) signature_.push_back(graph_.constant(swept_[k]));
  Formulas sources;
  for (const Setup& setup : net_.setups)
    if (sets_up(setup, block)) add_formulas(setup.steps, sources);
  for (const Lag& lag : net_.lags)
    if (lag.block == block) sources.insert(sources.end(), {&lag.body, &lag.delay});
  sign(sources, window);
}

// The arc needs a token from a place that stays empty.
bool EarlyModel::is_starved(const Family& family, const Arc& arc) {
  if (net_.is_signed(family) || arc.need.numbers || arc.need.constant == 0) return false;
  const Node load{.op = Op::load, .a = arc.place.block, .b = arc.place.base, .indices = arc.place.indices};
  return known_value(load, Window::closed) == 0.0;
}

void EarlyModel::sign_family(const Family& family) {
  const auto is_zero = [&](const Formula& formula, Window window) {
    return !formula.empty() && graph_.value_of(fold(formula, window, family.rows)) == 0.0;
  };
  const Window of_guard = family.timing == Timing::hazard ? Window::open : Window::closed;
  if (is_zero(family.guard, of_guard) || is_zero(family.unchecked_rate, Window::open) ||
      std::ranges::any_of(family.arcs, [&](const Arc& arc) { return is_starved(family, arc); })) {
    signature_.push_back(none);
    return;
  }
  for (const Arc& arc : family.arcs) sign_block(arc.place.block, Window::closed);
  Formulas formulas;
  add_formulas(family, formulas);
  for (const Formula* formula : formulas) {
    const bool is_time = std::ranges::any_of(family.at, [&](const Formula& at) { return &at == formula; });
    if (formula == &family.unchecked_rate || formula == &family.speed || formula == &family.hazard_ratio) {
      sign(*formula, Window::open, family.rows);
    } else if (formula == &family.guard) {
      sign(*formula, of_guard, family.rows);
    } else if (is_time && when_due(*formula, family.rows) == When::late) {
      signature_.push_back(none);
    } else {
      sign(*formula, Window::closed);
    }
  }
}

Signature EarlyModel::finish() {
  signed_.clear();
  return std::exchange(signature_, {});
}

Signature EarlyModel::law() {
  for (std::size_t f = 0; f < when_.size(); ++f) {
    signature_.push_back(when_[f] == When::early);
    if (when_[f] == When::early) sign_family(net_.families[f]);
  }
  for (const Derivative& derivative : net_.derivatives) sign(derivative.value, Window::open);
  sign(formulas_beside_transitions(net_), Window::closed);
  for (const std::uint32_t block : net_.drawn_blocks) sign_block(block, Window::closed);

  // Only slots can be put right after the data. So nothing else that a driver saves may depend on a foreseen value: not
  // the past that a lag keeps, nor what has been assigned by then.
  for (const Lag& lag : net_.lags) sign({&lag.body, &lag.delay}, Window::closed);
  const std::vector<bool> read = blocks_read(net_, early_formulas());
  for (std::uint32_t block = 0; block < read.size(); ++block)
    if (read[block] && written_[block]) sign_block(block, Window::closed);
  return finish();
}

Signature EarlyModel::bystanders() {
  for (std::size_t f = 0; f < when_.size(); ++f) {
    signature_.push_back(static_cast<NodeId>(when_[f]));
    if (when_[f] == When::at_end) sign_family(net_.families[f]);
  }
  for (const Recorded& recorded : net_.recorded) sign(recorded.value, Window::open, recorded.rows);
  for (const std::uint32_t id : derived_of(net_, net_.outcomes))
    if (net_.derived[id].accumulates()) sign_block(net_.derived[id].block, Window::closed);
  for (const Setup& setup : net_.setups) sign_block(setup.steps.back().target.block, Window::closed);
  return finish();
}

Formulas EarlyModel::early_formulas() const {
  Formulas formulas = formulas_beside_transitions(net_);
  for (const Derivative& derivative : net_.derivatives) formulas.push_back(&derivative.value);
  for (std::size_t f = 0; f < when_.size(); ++f)
    if (when_[f] == When::early) add_formulas(net_.families[f], formulas);
  return formulas;
}

std::vector<bool> EarlyModel::foreseen() const {
  const std::vector<bool> read = blocks_read(net_, early_formulas());
  std::vector<bool> foreseen(swept_.size());
  for (std::size_t block = 0; block < read.size(); ++block)
    for (std::size_t k = 0; read[block] && !written_[block] && k < swept_.size(); ++k)
      if (holds(net_.blocks[block], net_.swept_slots[k])) foreseen[k] = true;
  return foreseen;
}

}  // namespace clockrace
