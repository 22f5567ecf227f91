// The condition of --where, in the model language, on what a result holds of each replicate.
#pragma once

#include <clockrace/components/formula.hpp>
#include <clockrace/io/report/cells.hpp>

namespace clockrace {

struct Syntax;

class Condition {
 public:
  // Throws InputError.
  Condition(ResultReader& reader, const ResultSelection& selection);

  // For each of some paths of one scenario. It does not hold where its value is NaN.
  std::vector<bool> holds(Range paths) const;

 private:
  using Values = std::vector<double>;  // by path
  using Term = std::function<Values(Range paths)>;

  Term bind(const Syntax& syntax) const;
  Term bind_name(const Syntax& syntax) const;
  Term bind_call(const Syntax& syntax) const;
  std::uint64_t element_of(const Quantity& quantity, const Syntax& syntax) const;
  static Term constant(double value);
  static Term apply(Op op, Term a, Term b = {}, Term c = {});

  ResultReader& reader_;
  const ResultSelection& selection_;
  Term value_;
};

}  // namespace clockrace
