#pragma once

#include <clockrace/components/formula.hpp>

#include <optional>

namespace clockrace {

// A formula that is some changing slots times a coefficient, which stays as it is throughout a replicate.
struct SlotProduct {
  std::vector<Node> loads;
  Formula coefficient;
};

std::optional<SlotProduct> as_product(const Formula& formula, std::size_t most_loads);

}  // namespace clockrace
