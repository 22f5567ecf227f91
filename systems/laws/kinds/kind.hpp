// What a kind of law provides. To add one, write its header in this folder and name it in all.hpp.
//
// A plain kind is a template over double and Dual whose only data are up to three parameters, in the order of its
// first signature. A kind with a table derives from LawTable, or views one. Members marked ? have a default, in
// defaults.hpp. Formulas are called only inside the support, and know nothing of truncation or shift.
//
//   name, signatures         how a model file calls it
//   from(signature, given)?  its parameters, from the arguments of a later signature
//   check()?                 conditions between arguments
//   first_age()?, last_age()?, has_atoms()?, mean()?, draw(variates)?, draw_many(variates, out)?
//   hazard_over(other)?      the ratio of their hazards, or NaN unless that is the same at all ages
//   in log space:            integrated_hazard(age), inverse(integrated)?, and hazard(age) or log_density(age) or both
//   in linear space:         tails(age), quantile(tails), log_density(age), hazard(age)?
//   with a table:            make(signature, given, use), arguments()
#pragma once

#include <clockrace/components/error.hpp>
#include <clockrace/components/law.hpp>
#include <clockrace/systems/laws/special/special.hpp>
#include <clockrace/systems/variates.hpp>

#include <optional>
#include <string>

namespace clockrace {

struct LawTable {};

namespace kinds {

// A `location` is any finite number, but not a negative one in a delay.
enum class Range { real, positive, non_negative, whole, location, flag, vector, matrix, laws };

struct Parameter {
  std::string_view name;
  Range range = Range::positive;
  // The density jumps at an age that this moves, so a score by it would be biased.
  bool moves_support = false;
};

struct Signature {
  std::array<Parameter, 3> parameters;

  constexpr Signature(Parameter a = {}, Parameter b = {}, Parameter c = {}) : parameters{a, b, c} {}
  constexpr std::size_t size() const {
    return !parameters[0].name.empty() + !parameters[1].name.empty() + !parameters[2].name.empty();
  }
};

// An argument of a kind with a table.
struct Given {
  std::vector<double> values;
  std::size_t columns = 0;
  std::vector<Law> laws;

  Matrix rows() const;
};

// P(X <= age) and P(X > age), each to full relative accuracy.
template <class T>
struct Tails {
  T cdf, survival;
};

[[noreturn]] void refuse(std::string_view law, std::string_view cause);
[[noreturn]] void refuse(std::string_view law, const Parameter& parameter, double value);

inline bool in_range(double x, Range range, LawUse use) {
  switch (range) {
    case Range::positive: return x > 0 && x < infinity;
    case Range::non_negative: return x >= 0 && x < infinity;
    case Range::whole: return x >= 1 && x < infinity && x == std::floor(x);
    case Range::location: return std::isfinite(x) && (x >= 0 || use == LawUse::value);
    case Range::flag: return x == 0 || x == 1;
    default: return std::isfinite(x);
  }
}

inline void check_range(std::string_view law, const Parameter& parameter, double value, LawUse use = LawUse::delay) {
  if (!in_range(value, parameter.range, use)) [[unlikely]]
    refuse(law, parameter, value);
}

// Checked weights, one for each of `count` things, divided by their sum.
std::vector<double> normalised_weights(std::string_view law, std::vector<double> weights, std::size_t count);

// "[1, 2, 3]", cut short if it is long.
std::string list_text(std::span<const double> values);

}  // namespace kinds
}  // namespace clockrace
