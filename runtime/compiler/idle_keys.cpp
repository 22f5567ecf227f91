#include <clockrace/runtime/compiler/idle_keys.hpp>

#include <clockrace/runtime/compiler/reaction.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/laws/law_form.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace clockrace {
namespace {

bool is_number(const Text& text) { return parse_expression(text).kind == Syntax::Kind::number; }

bool can_tie(const Family& family) {
  return family.timing == Timing::at || (family.timing == Timing::delay && family.law.form->can_tie());
}

class IdleKeys {
 public:
  explicit IdleKeys(const Compilation& c)
      : c_(c), tells_tokens_apart_(c.net.blocks.size()), filled_at_once_(c.net.blocks.size()) {
    for (const Family& family : c.net.families) {
      if (family.per != none) tells_tokens_apart_[family.arcs[family.per].place.block] = true;
      for (const Wait& wait : family.waits) tells_tokens_apart_[wait.place.block] = true;
      tying_ += can_tie(family);
      if (family.timing != Timing::immediate) continue;
      ++immediates_;
      for (const Arc& arc : family.arcs) filled_at_once_[arc.place.block] = true;
      for_each_step(family.actions, [&](const Step& step) { filled_at_once_[step.target.block] = true; });
    }
    for (const auto& [name, symbol] : c.symbols) {
      if (symbol.kind != Symbol::Kind::place) continue;
      const PlaceDescription& place = c.description.places[symbol.declaration];
      if (place.table || (place.initial && place.initial.text != "0")) filled_at_once_[symbol.block] = true;
    }
  }

  void check(const Family& family) {
    if (family.rows == 0 || family.timing == Timing::triggered) return;
    family_ = &family;
    keys_ = c_.families.at(family.name).description;
    if (keys_->take) check_take();
    if (keys_->priority) check_priority();
    if (keys_->weight) check_weight();
    if (keys_->age) check_age();
    if (keys_->servers) check_servers();
    if (keys_->hazard_ratio) check_hazard_ratio();
    if (family.memory != Memory::restart) check_memory();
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
    if (matters) return;
    if (takes)
      refuse(keys_->take, "take", "the tokens that it takes are all alike: no delay or `waited` knows their ages");
    if (family_->per == none) refuse(keys_->take, "take", "the reaction takes no token");
    refuse(keys_->take, "take",
           "a delay takes the token whose clock ran out, and the oldest tokens' clocks run first; to choose who is "
           "served, put the `take` on an immediate transition that leads into the delay's place");
  }

  // Clocks that are past their law's end all fire at once, and so tie whatever the law.
  void check_priority() const {
    const bool overdue = (family_->law.uses & uses::changing) || family_->memory == Memory::continued;
    if (family_->timing == Timing::immediate || can_tie(*family_) || overdue) return;
    refuse(keys_->priority, "priority",
           "it only settles ties, and this transition cannot tie; to make it wait for another, give it a `guard`");
  }

  void check_weight() const {
    const bool immediate = family_->timing == Timing::immediate;
    if (!immediate && !can_tie(*family_))
      refuse(keys_->weight, "weight",
             "it only settles ties, and this transition cannot tie; to branch, lead into immediate transitions that "
             "have the weights");
    if ((immediate ? immediates_ : tying_) > 1 || keys_->indices || !is_number(keys_->weight)) return;
    if (immediate && family_->weight.root().value == 0) return;
    refuse(keys_->weight, "weight",
           "it is a share among rivals and not a probability, and this transition has no rival; give the other outcome "
           "a transition and a weight of its own");
  }

  void check_age() const {
    if (family_->age.uses() & uses::changing)
      refuse(keys_->age, "age",
             "it is read at time 0 alone, so it cannot follow the marking or a parameter that `do` assigns; for a "
             "virtual age v, truncate and shift the law, as in weibull(shape=2, scale=9, lower=v, shift=-v)");
    if (family_->per == none || family_->memory == Memory::continued) return;
    const std::uint32_t block = family_->arcs[family_->per].place.block;
    if (filled_at_once_[block]) return;
    refuse(keys_->age, "age",
           fmt::format("it is for the clocks that run at time 0, and '{}' starts empty; for tokens that arrive with "
                       "the age v, truncate and shift the law, as in weibull(shape=2, scale=9, lower=v, shift=-v)",
                       c_.net.blocks[block].name));
  }

  void check_servers() const {
    if (family_->per != none || !is_number(keys_->servers) || family_->servers.root().value == 0) return;
    refuse(keys_->servers, "servers",
           "a delay without inputs has one clock; for several, give it a place of sources that it puts back, as in "
           "\"Source -> Source + Job\"");
  }

  void check_hazard_ratio() const {
    if (family_->law.form->name() != "fixed" || (family_->hazard_ratio.uses() & uses::changing)) return;
    refuse(keys_->hazard_ratio, "hazard_ratio", "a fixed delay has no hazard to scale; to hasten it, write `speed`");
  }

  void check_memory() const {
    const bool continues = family_->memory == Memory::continued;
    bool interrupted = keys_->guard || (family_->servers.uses() & uses::changing);
    for (const Arc& arc : family_->arcs) {
      const bool own = family_->per != none && &arc == &family_->arcs[family_->per];
      interrupted |= !arc.need.is(own ? 1 : 0);
    }
    if (interrupted) return;
    // A token that stays, or that waits for a server, is older than its clock.
    if (continues && (keys_->servers || family_->per == none || !family_->arcs[family_->per].change.is(-1))) return;
    refuse(keys_->memory, "memory",
           "nothing suspends these clocks; to interrupt them, give the delay a `guard`, another input, or `servers` "
           "that vary");
  }

  const Compilation& c_;
  std::vector<bool> tells_tokens_apart_, filled_at_once_;  // beside Net::blocks
  std::size_t immediates_ = 0, tying_ = 0;                 // families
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
