// The log-likelihood of a path, under several sets of parameters at once.
#pragma once

#include <clockrace/runtime/context/phase_column.hpp>
#include <clockrace/runtime/context/score_steps.hpp>
#include <clockrace/systems/likelihood/spell.hpp>

namespace clockrace::detail {

// Each enabled clock has an open spell in each set, which adds to the totals when it ends. Set 0 is the one that is
// sampled.
//
// A clock that is the same in every set has one spell, in the place of set 0, and adds to a common total.
class PathLikelihood {
 public:
  // It keeps nothing.
  PathLikelihood() = default;
  // Unless it is `whole`, only the scores are kept.
  PathLikelihood(std::shared_ptr<const ParameterSets> parameters, bool whole);

  // Those in use: the usual ones, until a clock comes with variants for all.
  std::size_t sets() const { return sets_; }
  std::size_t common() const { return given_; }
  void clear();

  // Ends the clock's spell, if it has one, and begins another. With no `variants`, each set has `law` and `pace`.
  void enable(std::uint32_t clock, const Law& law, Pace pace, std::span<const Variant> variants, double now,
              std::optional<double> enabling_time);
  void set_pace(std::uint32_t clock, Pace pace, double now);
  void disable(std::uint32_t clock, double now);
  void fire(std::uint32_t clock, double now, int mark);
  void forget(std::uint32_t clock);

  // The own part of the sampled set or an alternative, or the common part, of the path so far and of no further firing
  // up to the horizon.
  double total(std::size_t set, double horizon) const;
  double score(std::size_t which, double horizon) const;
  // Of this clock's firing at `time` while the others survive, given the path up to now.
  double step(std::uint32_t clock, double now, double time) const;
  // Whether the set has allowed a firing time that the sampled set rules out.
  bool biased(std::size_t set) const { return biased_[set] != 0; }
  bool score_is_biased(std::size_t which) const;

 private:
  struct OpenSpell {
    Law law;
    Pace pace;
    double begin = 0, age = 0;           // its start, or the enabling time if that is later, and the age then
    double first_age = 0, rounding = 0;  // as in Spell
    bool open = false, has_atoms = false, is_common = false;
    bool in_range = true;  // if not, it only stands in for its set, and is no side of a difference

    bool runs() const { return pace.speed > 0 && pace.hazard_ratio > 0; }
    bool covers(const OpenSpell& other) const;
    double age_at(double time) const { return time > begin ? age + pace.speed * (time - begin) : age; }
    double log_likelihood(double time, SpellEnd end = SpellEnd::cancelled) const;
    double log_survival_through(double horizon) const;
    void move_to(double now);
    void begin_at(double now, std::optional<double> enabling_time);
  };

  std::span<OpenSpell> spells_of(std::uint32_t clock);
  std::size_t phase_of(std::uint32_t clock, std::size_t set) const { return clock * parameters_->size() + set; }
  void use_all_sets();
  // term(spell, its set) is the spell's log-likelihood.
  template <class Term>
  void add_terms(std::uint32_t clock, Term term);
  double slope(const OpenSpell* spells, const double* terms, std::size_t score) const;
  void book_survival(std::uint32_t clock, double now);

  std::shared_ptr<const ParameterSets> parameters_;
  std::size_t sets_ = 0, given_ = 0;
  bool whole_ = false;
  std::vector<OpenSpell> spells_;  // by clock, then set
  PhaseColumn phases_;
  std::vector<double> totals_, scores_;
  std::vector<double> terms_;  // scratch, by set
  std::vector<std::uint8_t> biased_;
};

}  // namespace clockrace::detail
