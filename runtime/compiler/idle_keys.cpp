#include <clockrace/runtime/compiler/idle_keys.hpp>

#include <clockrace/runtime/compiler/reaction.hpp>
#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/laws/law_form.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace clockrace {
namespace {

bool is_literal(const Syntax& syntax) {
  return syntax.kind == Syntax::Kind::number ||
         (syntax.kind == Syntax::Kind::operation && std::ranges::all_of(syntax.children, is_literal));
}

bool is_literal(const Text& text) { return !text || is_literal(parse_expression(text)); }

// A factor that may be 0 turns a transition off. The same factor at 1 must then be let through too.
bool is_switch(const Formula& factor, std::uint32_t rows) {
  if (factor.uses() & ~uses::row) return true;
  for (std::uint32_t row = 0; row < rows; ++row)
    if (evaluate(factor, {}, row) == 0) return true;
  return factor.is_constant() && factor.root().value == 1;
}

// Whether a clock can find itself past its law's end, and so fire at once.
bool can_be_overdue(const Family& family) {
  const LawFormula& law = family.law;
  if (law.constant && last_age(*law.constant) == infinity) return false;
  for (std::size_t k = 0; k < law.values.size(); ++k)
    if ((law.values[k].uses() & uses::changing) && (law.form->has_tables() || law.form->moves_support(k))) return true;
  return family.memory.has_token_age || (family.hazard_ratio.uses() & uses::changing);
}

bool can_tie(const Family& family) {
  if (family.timing == Timing::delay) return family.law.form->can_tie() || can_be_overdue(family);
  return family.timing == Timing::at || family.timing == Timing::immediate;
}

// For each block, whether it may hold tokens when the first clocks start, which is after the immediates of time 0.
std::vector<bool> filled_at_start(const Compilation& c) {
  std::vector<bool> filled(c.net.blocks.size()), fired(c.net.families.size());
  for (const auto& [name, symbol] : c.symbols) {
    if (symbol.kind != Symbol::Kind::place) continue;
    const PlaceDescription& place = c.description.places[symbol.declaration];
    filled[symbol.block] = place.table || (place.initial && place.initial.text != "0");
  }
  const auto lacks_tokens = [&](const Arc& arc) {
    return !arc.need.numbers && arc.need.constant > 0 && !filled[arc.place.block];
  };
  for (bool grew = true; grew;) {
    grew = false;
    for (std::size_t id = 0; id < fired.size(); ++id) {
      const Family& family = c.net.families[id];
      if (fired[id] || family.timing != Timing::immediate || std::ranges::any_of(family.arcs, lacks_tokens)) continue;
      fired[id] = grew = true;
      for (const Arc& arc : family.arcs)
        if (arc.change.numbers || arc.change.constant > 0) filled[arc.place.block] = true;
      for_each_step(family.actions, [&](const Step& step) { filled[step.target.block] = true; });
    }
  }
  return filled;
}

// A transition that can tie.
struct Contender {
  const Family* family;
  std::optional<double> priority;  // if it is written as a plain number
};

class IdleKeys {
 public:
  explicit IdleKeys(const Compilation& c)
      : c_(c), tells_tokens_apart_(c.net.blocks.size()), filled_at_start_(filled_at_start(c)) {
    for (std::size_t b = 0; b < c.net.blocks.size(); ++b)
      tells_tokens_apart_[b] = c.net.blocks[b].kind == Block::Kind::place && c.net.blocks[b].token_kind != none;
    for (const Family& family : c.net.families) {
      if (family.per != none) tells_tokens_apart_[family.arcs[family.per].place.block] = true;
      for (const Wait& wait : family.waits) tells_tokens_apart_[wait.place.block] = true;
      for (const TokenInput& input : family.token_inputs)
        tells_tokens_apart_[family.arcs[input.arc].place.block] = true;
      if (can_tie(family)) contenders_.push_back({&family, plain_priority(family)});
    }
  }

  void check(const Family& family) {
    family_ = &family;
    keys_ = c_.families.at(family.name).description;
    // What an importer has written is not the user's to change.
    if (family.rows == 0 || keys_->form.serves != ImportedForm::Serves::all) return;
    if (keys_->take) check_take();
    if (keys_->priority) check_priority();
    if (keys_->weight) check_weight();
    if (keys_->age) check_age();
    if (keys_->servers) check_servers();
    if (keys_->hazard_ratio) check_hazard_ratio();
    if (!family.memory.forgets()) check_memory();
  }

 private:
  [[noreturn]] void refuse(const Text& text, std::string_view key, std::string_view why) const {
    scope_of(fmt::format("transition '{}'", family_->name), family_->source)
        .with(text, "", 0)
        .fail(fmt::format("`{}` can do nothing here, as {}", key, why));
  }

  void check_take() const {
    bool takes = false, matters = false;
    for (const Arc& arc : family_->arcs) {
      const bool own = family_->per != none && &arc == &family_->arcs[family_->per];
      if (most_taken(arc, family_->rows) <= (own ? 1 : 0)) continue;
      takes = true;
      matters |= tells_tokens_apart_[arc.place.block];
    }
    for_each_step(family_->actions, [&](const Step& step) { matters |= tells_tokens_apart_[step.target.block]; });
    for (const TokenInput& input : family_->token_inputs) matters |= input.arc != family_->per;
    if (matters) return;
    if (takes)
      refuse(keys_->take, "take", "the tokens that it takes are all alike: no delay or `waited` knows their ages");
    if (family_->per == none) refuse(keys_->take, "take", "the reaction takes no token");
    refuse(keys_->take, "take",
           "a delay takes the token whose clock ran out, and the oldest tokens' clocks run first; to choose who is "
           "served, put the `take` on an immediate transition that leads into the delay's place");
  }

  std::optional<double> plain_priority(const Family& family) const {
    if (!is_literal(c_.families.at(family.name).description->priority)) return std::nullopt;
    return evaluate_or(0, family.priority, {}, 0);
  }

  // Whether `key` can tell this transition's firings from others that are due with them, at `priority` if it is given.
  bool has_rival(const Text& key, std::optional<double> priority) const {
    if (keys_->indices && !is_literal(key)) return true;
    return std::ranges::any_of(contenders_, [&](const Contender& other) {
      const bool same_step = (other.family->timing == Timing::immediate) == (family_->timing == Timing::immediate);
      return other.family != family_ && same_step && (!priority || !other.priority || priority == other.priority);
    });
  }

  void check_priority() const {
    if (can_tie(*family_) && has_rival(keys_->priority, std::nullopt)) return;
    refuse(keys_->priority, "priority",
           fmt::format("it only settles ties, and this transition {}; to make it wait for another, give it a `guard`",
                       can_tie(*family_) ? "has no rival" : "cannot tie"));
  }

  void check_weight() const {
    if (!can_tie(*family_))
      refuse(keys_->weight, "weight",
             "it only settles ties, and this transition cannot tie; to branch, lead into immediate transitions that "
             "have the weights");
    if (has_rival(keys_->weight, plain_priority(*family_))) return;
    if (family_->timing == Timing::immediate && is_switch(family_->weight, family_->rows)) return;
    refuse(keys_->weight, "weight",
           "it is a share among rivals and not a probability, and this transition has no rival of its priority; give "
           "the other outcome a transition and a weight of its own");
  }

  void check_age() const {
    if (family_->age.uses() & uses::assigned)
      refuse(keys_->age, "age",
             "it is read at time 0 alone, so it cannot follow a parameter that `do` assigns; for a "
             "virtual age v, truncate and shift the law, as in weibull(shape=2, scale=9, lower=v, shift=-v)");
    if (family_->per == none || family_->memory.has_token_age) return;
    const std::uint32_t block = family_->arcs[family_->per].place.block;
    if (filled_at_start_[block]) return;
    refuse(keys_->age, "age",
           fmt::format("it is for the clocks that run at time 0, and '{}' starts empty; for tokens that arrive with "
                       "the age v, truncate and shift the law, as in weibull(shape=2, scale=9, lower=v, shift=-v)",
                       c_.net.blocks[block].name));
  }

  void check_servers() const {
    if (family_->per != none || is_switch(family_->servers, family_->rows)) return;
    refuse(keys_->servers, "servers",
           "a delay without inputs has one clock; for several, give it a place of sources that it puts back, as in "
           "\"Source -> Source + Job\"");
  }

  void check_hazard_ratio() const {
    if (family_->law.form->name() != "fixed" || is_switch(family_->hazard_ratio, family_->rows)) return;
    refuse(keys_->hazard_ratio, "hazard_ratio", "a fixed delay has no hazard to scale; to hasten it, write `speed`");
  }

  void check_memory() const {
    const bool continues = family_->memory.has_token_age;
    bool interrupted = keys_->guard || (family_->servers.uses() & uses::changing);
    for (const Arc& arc : family_->arcs) {
      const bool own = family_->per != none && &arc == &family_->arcs[family_->per];
      interrupted |= !arc.need.is(own ? 1 : 0);
    }
    if (family_->per != none && keys_->servers)
      interrupted |= !c_.net.blocks[family_->arcs[family_->per].place.block].order.empty();
    if (interrupted) return;
    // A token that stays, or that waits for a server, is older than its clock.
    if (continues && (keys_->servers || family_->per == none || !family_->arcs[family_->per].change.is(-1))) return;
    refuse(keys_->memory, "memory",
           "nothing suspends these clocks; to interrupt them, give the delay a `guard`, another input, or `servers` "
           "that vary");
  }

  const Compilation& c_;
  std::vector<bool> tells_tokens_apart_, filled_at_start_;  // beside Net::blocks
  std::vector<Contender> contenders_;
  const Family* family_ = nullptr;
  const TransitionDescription* keys_ = nullptr;
};

}  // namespace

void refuse_idle_keys(const Compilation& c) {
  IdleKeys keys(c);
  for (const Family& family : c.net.families) keys.check(family);
  // An imported net brings a `record` of its own.
  const auto& record = c.description.run.record;
  const auto& splitting = c.description.splitting;
  if (splitting && record && !record->empty() && record->front().source.file == splitting->importance.source.file)
    scope_of("[run]", {c.description.file})
        .with(record->front(), "", 0)
        .fail("`record` can do nothing here, as [splitting] stores no paths; record them in a run without it");
}

}  // namespace clockrace
