// The log-likelihood of a path, under several sets of parameters at once.
#pragma once

#include <clockrace/runtime/context/phase_column.hpp>
#include <clockrace/runtime/context/score_steps.hpp>

namespace clockrace::detail {

// A spell is a stretch of one clock's life under one law and pace. When it ends, it adds the log of its survival, and
// the log of its hazard if it ends by firing. Set 0 is the one that is sampled.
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
  struct Spell {
    Law law;
    Pace pace;
    double begin = 0, age = 0;  // its start, or the enabling time if that is later, and the age then
    bool open = false, has_atoms = false, is_common = false;
    bool in_range = true;  // if not, it only stands in for its set, and is no side of a difference

    bool runs() const { return pace.speed > 0 && pace.hazard_ratio > 0; }
    bool covers(const Spell& other) const;
    double age_at(double time) const { return time > begin ? age + pace.speed * (time - begin) : age; }
    double slack(double time) const;
    double spent(double time) const;
    double log_survival(double time, bool inclusive = false) const;
    double log_firing(double time) const;
    void move_to(double now);
  };

  std::span<Spell> spells_of(std::uint32_t clock);
  std::size_t phase_of(std::uint32_t clock, std::size_t set) const { return clock * parameters_->size() + set; }
  void use_all_sets();
  // term(spell, its set) is the spell's log-likelihood.
  template <class Term>
  void book(std::uint32_t clock, Term term);
  double slope(const Spell* spells, const double* terms, std::size_t score) const;
  void book_survival(std::uint32_t clock, double now);

  std::shared_ptr<const ParameterSets> parameters_;
  std::size_t sets_ = 0, given_ = 0;
  bool whole_ = false;
  std::vector<Spell> spells_;  // by clock, then set
  PhaseColumn phases_;
  std::vector<double> totals_, scores_;
  std::vector<double> terms_;  // scratch, by set
  std::vector<std::uint8_t> biased_;
};

}  // namespace clockrace::detail
