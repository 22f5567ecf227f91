// Every function of a law for any kind: the edges of the support, and defaults for what the kind leaves out.
#pragma once

#include <clockrace/systems/laws/kinds/kind.hpp>

namespace clockrace::kinds {

template <class F>
concept InLinearSpace = requires(const F& f) {
  f.tails(0.0);
};

template <class F>
double first_age(const F& f) {
  if constexpr (requires { f.first_age(); }) return value_of(f.first_age());
  return 0;
}

template <class F>
double last_age(const F& f) {
  if constexpr (requires { f.last_age(); }) return value_of(f.last_age());
  return infinity;
}

template <class F>
bool has_atoms(const F& f) {
  if constexpr (requires { f.has_atoms(); }) return f.has_atoms();
  return false;
}

template <class F>
bool not_begun(const F& f, double age) {
  return has_atoms(f) ? age < first_age(f) : age <= first_age(f);
}

template <class F, class T>
T integrated_hazard(const F& f, T age) {
  if (age >= last_age(f)) return infinity;
  if (not_begun(f, value_of(age))) return 0;
  if constexpr (InLinearSpace<F>) {
    const Tails<T> tails = f.tails(age);
    return tails.cdf < 0.5 ? -log1p(-tails.cdf) : -log(tails.survival);
  } else {
    return f.integrated_hazard(age);
  }
}

template <class F>
double survival(const F& f, double age) {
  if constexpr (InLinearSpace<F>) return age >= last_age(f) ? 0 : not_begun(f, age) ? 1 : f.tails(age).survival;
  return exp(-integrated_hazard(f, age));
}

template <class F, class T>
T log_density(const F& f, T age) {
  if (age < first_age(f) || age > last_age(f) || age == infinity) return -infinity;
  if constexpr (requires { f.log_density(age); })
    return f.log_density(age);
  else
    return log(f.hazard(age)) - integrated_hazard(f, age);
}

template <class F>
double hazard(const F& f, double age) {
  if (age >= last_age(f)) return infinity;
  if (age < first_age(f)) return 0;
  if constexpr (requires { f.hazard(age); })
    return f.hazard(age);
  else
    return exp(f.log_density(age) + integrated_hazard(f, age));
}

template <class F>
double inverse_integrated_hazard(const F& f, double integrated) {
  if (integrated <= 0) return first_age(f);
  if (!(integrated < infinity)) return last_age(f);
  if constexpr (InLinearSpace<F>) {
    return std::clamp(f.quantile({-expm1(-integrated), exp(-integrated)}), first_age(f), last_age(f));
  } else if constexpr (requires { f.inverse(integrated); }) {
    return f.inverse(integrated);
  } else {
    return invert(integrated, first_age(f), last_age(f), f.mean(), [&](double age) {
      return Hazards{integrated_hazard(f, age), hazard(f, age)};
    });
  }
}

template <class F>
double inverse_survival(const F& f, double survival) {
  if (survival <= 0) return last_age(f);
  if (survival >= 1) return first_age(f);
  if constexpr (InLinearSpace<F>) return std::clamp(f.quantile({1 - survival, survival}), first_age(f), last_age(f));
  return inverse_integrated_hazard(f, -log(survival));
}

template <class F>
double draw(const F& f, Variates& variates) {
  if constexpr (requires { f.draw(variates); })
    return f.draw(variates);
  else if constexpr (InLinearSpace<F>)
    return inverse_survival(f, variates.uniform());
  else
    return inverse_integrated_hazard(f, variates.exponential());
}

template <class F>
void draw_many(const F& f, Variates& variates, std::span<double> out) {
  if constexpr (requires { f.draw_many(variates, out); })
    f.draw_many(variates, out);
  else
    for (double& x : out) x = draw(f, variates);
}

// x = offset + factor x, a batch at a time so that the compiler may vectorise it.
inline void rescale(std::span<double> values, double factor, double offset) {
  for (std::size_t first = 0; first < values.size(); first += Variates::batch)
    for (double& x : values.subspan(first).first<Variates::batch>()) x = offset + factor * x;
}

}  // namespace clockrace::kinds
