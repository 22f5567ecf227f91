#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>
#include <clockrace/systems/expression/derivative.hpp>

namespace clockrace {

// Rewrites formulas as their values under other parameters, or as their derivatives by one. Each derived value on the
// way gets a twin.
class Twins {
 public:
  // The parameters' other values are by block.
  Twins(Compilation& c, std::map<std::uint32_t, Term> values);
  Twins(Compilation& c, std::uint32_t parameter_block, Corners corners);

  bool moves(const Formula& formula) const;
  Term of(const Formula& formula);
  void replace(Formula& formula);

 private:
  void add_twins_for(const Formula& formula);
  void add_twin(std::uint32_t block);
  Term rewritten(const Formula& formula, bool integrated);

  Compilation& c_;
  std::optional<Corners> corners_;                // none unless it differentiates
  std::map<std::uint32_t, Term> seeds_;           // the parameters' other values, or their derivatives
  std::map<std::uint32_t, std::uint32_t> twins_;  // none until it is needed
};

}  // namespace clockrace
