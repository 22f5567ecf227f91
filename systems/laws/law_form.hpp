// A law as a model file calls it: the names are resolved once, and the numbers may change from use to use.
#pragma once

#include <clockrace/systems/laws/law.hpp>

#include <string_view>

namespace clockrace {

struct LawCall {
  // The name "" is positional. rows = columns = 0 is a number, rows = 0 alone a vector, and `laws` a list of laws.
  struct Argument {
    std::string name;
    std::size_t rows = 0, columns = 0;
    std::vector<LawCall> laws;
  };
  std::string name;
  std::vector<Argument> arguments;
};

struct TableSlopes;

// A law, and how it moves along one direction of its form's values.
struct LawTangent {
  Law law;
  // The derivatives of law.parameters, and of its shift and bounds.
  std::array<double, 3> parameters{};
  double shift = 0, lower = 0, upper = 0;
  // Those of a mixture or a piecewise law.
  std::shared_ptr<const TableSlopes> table;
  // Other laws with tables are differenced instead, between two neighbours that are `step` apart; otherwise step is 0.
  // For an arrival process, carry a phase for each of the three laws and replace each by its gap_law.
  Law below, above;
  double step = 0;
};

struct LawSlopes {
  double log_density = 0, integrated_hazard = 0;
};

// The derivatives at an age, which itself moves by `age_slope`.
double log_density_slope(const LawTangent& tangent, double age, double age_slope = 0);
double integrated_hazard_slope(const LawTangent& tangent, double age, double age_slope = 0);
inline LawSlopes slopes(const LawTangent& tangent, double age, double age_slope = 0) {
  return {log_density_slope(tangent, age, age_slope), integrated_hazard_slope(tangent, age, age_slope)};
}

class LawForm {
 public:
  // Throws InputError, with no Source, on an unknown law or a wrong argument.
  explicit LawForm(const LawCall& call, LawUse use = LawUse::delay);

  // `values` holds all numbers in the order written, row-major, with nested laws in place. An InputError names the
  // argument. Only laws with tables allocate.
  Law make(std::span<const double> values) const;

  // Throws InputError if the direction moves a rate that is 0.
  LawTangent tangent(std::span<const double> values, std::span<const double> direction) const;
  LawSlopes slopes(std::span<const double> values, std::span<const double> direction, double age) const {
    return clockrace::slopes(tangent(values, direction), age);
  }

  std::string_view name() const;
  // The call as it was written, with these texts for its values.
  std::string text(std::span<const std::string> values) const;
  // Where the values of one of the kind's own arguments start, if the call has it.
  std::optional<std::size_t> position(std::string_view argument) const;
  // How many values it takes.
  std::size_t size() const;
  bool can_tie() const;
  // map and rap.
  bool carries_phase() const;
  // Whether make() builds tables, and so is worth calling only when the values have changed.
  bool has_tables() const;
  bool moves_support(std::size_t value) const;

  struct Plan;

 private:
  std::shared_ptr<const Plan> plan_;
};

bool is_law_name(std::string_view name);
std::vector<std::string> law_names();

}  // namespace clockrace
