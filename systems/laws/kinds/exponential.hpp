// A constant hazard. With the rate 0 it never fires.
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

template <class T>
struct Exponential {
  T rate;

  static constexpr std::string_view name = "exponential";
  static constexpr Signature signatures[] = {
      {Parameter{"rate", Range::non_negative}}, {Parameter{"mean"}}, {Parameter{"scale"}}};
  static Exponential from(std::size_t, const T* given) { return {1 / given[0]}; }

  T integrated_hazard(T age) const { return rate * age; }
  T hazard(T) const { return rate; }
  double hazard_over(const Exponential& other) const { return rate / other.rate; }
  double inverse(double integrated) const { return integrated * mean(); }
  double mean() const { return 1 / std::abs(rate); }  // a rate of -0 must not fire at minus infinity
  double draw(Variates& variates) const { return inverse(variates.exponential()); }
  void draw_many(Variates& variates, std::span<double> out) const {
    variates.exponentials(out);
    rescale(out, mean(), 0);
  }
};

}  // namespace clockrace::kinds
