// A LawCall matched to a kind and one of its signatures.
#pragma once

#include <clockrace/systems/laws/kinds/kind.hpp>
#include <clockrace/systems/laws/law_form.hpp>

namespace clockrace {
namespace kinds {

// A kind as model files see it. It has either the first two functions or the last.
struct Form {
  std::string_view name;
  std::span<const Signature> signatures;
  bool can_tie = false, carries_phase = false;
  Law (*make_plain)(std::size_t signature, const std::array<double, 3>& given, LawUse use) = nullptr;
  std::array<Dual, 3> (*parameters)(std::size_t signature, const Dual* given) = nullptr;
  Law (*make_table)(std::size_t signature, std::span<const Given> given, LawUse use) = nullptr;
};

std::span<const Form> forms();

}  // namespace kinds

struct LawForm::Plan {
  // An argument's `count` values start at `first`.
  struct Slot {
    kinds::Parameter parameter;
    std::size_t first = 0, count = 0, columns = 0;
    std::vector<Plan> laws;
  };

  LawCall call;
  const kinds::Form* form = nullptr;
  std::size_t signature = 0, size = 0;
  LawUse use = LawUse::delay;
  bool can_tie = false;
  // In the signature's order, then D2, D3, ...
  std::vector<Slot> slots;
  // Positions among the values.
  std::optional<std::size_t> lower, upper, shift;

  Plan(const LawCall& call, LawUse use);
};

}  // namespace clockrace
