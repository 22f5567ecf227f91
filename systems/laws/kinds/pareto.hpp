// The survival is (scale / age)^shape from the age `scale` on.
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

template <class T>
struct Pareto {
  T shape, scale;

  static constexpr std::string_view name = "pareto";
  static constexpr Signature signatures[] = {{{"shape"}, {"scale", Range::positive, true}}};

  T first_age() const { return scale; }
  T integrated_hazard(T age) const { return shape * log1p((age - scale) / scale); }
  T hazard(T age) const { return shape / age; }
  double inverse(double integrated) const { return scale * exp(integrated / shape); }
  double mean() const { return shape > 1 ? scale * shape / (shape - 1) : infinity; }
  void draw_many(Variates& variates, std::span<double> out) const {
    variates.exponentials(out);
    exp_in_place(out, 1 / shape, log(scale));
  }
};

}  // namespace clockrace::kinds
