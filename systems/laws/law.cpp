// Evaluates a law: its kind's functions, under its truncation and shift.
#include <clockrace/systems/laws/law.hpp>

#include <clockrace/systems/laws/catalogue.hpp>
#include <clockrace/systems/laws/tangent.hpp>
#include <clockrace/systems/laws/truncation.hpp>

namespace clockrace {
namespace {

using kinds::Dual, kinds::visit, kinds::Window;

// A law in double, or a tangent in Dual, as `shift`, `lower`, `upper` and its kind's functions.
struct Values {
  const Law& law;
  double shift = law.shift, lower = law.lower, upper = law.upper;

  double integrated_hazard(double x) const {
    return visit(
        law, [](const auto& f, double y) { return kinds::integrated_hazard(f, y); }, x);
  }
  double log_density(double x) const {
    return visit(
        law, [](const auto& f, double y) { return kinds::log_density(f, y); }, x);
  }
  double hazard(double x) const {
    return visit(
        law, [](const auto& f, double y) { return kinds::hazard(f, y); }, x);
  }
  double inverse(double integrated) const {
    return visit(
        law, [](const auto& f, double h) { return kinds::inverse_integrated_hazard(f, h); }, integrated);
  }
  double first_age() const {
    return std::max(lower, visit(law, [](const auto& f) { return kinds::first_age(f); }));
  }
  double last_age() const {
    return std::min(upper, visit(law, [](const auto& f) { return kinds::last_age(f); }));
  }
};

struct Slopes {
  const Law& law;
  std::array<Dual, 3> parameters;
  Dual shift, lower, upper;
  const TableSlopes* table;

  template <bool density>
  Dual evaluate(Dual x) const {
    if (table) return density ? table->log_density(x) : table->integrated_hazard(x);
    const auto at = []<class F>(const F&, const Dual* moving, Dual y) -> Dual {
      if constexpr (kinds::Plain<F>) {
        const auto f = kinds::from_parameters<kinds::OverDuals<F>>(moving);
        return density ? kinds::log_density(f, y) : kinds::integrated_hazard(f, y);
      }
      return 0;
    };
    return visit(law, at, parameters.data(), x);
  }
  Dual integrated_hazard(Dual x) const { return evaluate<false>(x); }
  Dual log_density(Dual x) const { return evaluate<true>(x); }
};

template <class Curve>
auto window(const Curve& curve) {
  auto before = curve.lower;
  if (has_atoms(curve.law)) before = std::nextafter(curve.law.lower, -infinity);
  return Window<decltype(before)>{curve.integrated_hazard(before), curve.integrated_hazard(curve.upper)};
}

template <class Curve, class T>
T integrated_hazard_of(const Curve& curve, T age) {
  const T x = age - curve.shift;
  if (!curve.law.truncated) return curve.integrated_hazard(x);
  if (x < curve.lower) return 0;
  if (x >= curve.upper) return infinity;
  const T integrated = curve.integrated_hazard(x);
  const Window<T> bounds = window(curve);
  if (integrated >= bounds.closing) return infinity;
  return integrated <= bounds.opening ? T(0) : bounds.integrated_hazard(integrated);
}

template <class Curve, class T>
T log_density_of(const Curve& curve, T age) {
  const T x = age - curve.shift;
  if (!curve.law.truncated) return curve.log_density(x);
  return x < curve.lower || x > curve.upper ? T(-infinity) : curve.log_density(x) + window(curve).cost();
}

// Before the shift.
double truncated_inverse(const Law& law, double integrated) {
  const Values values{law};
  const Window<double> bounds = window(values);
  // Just above the opening, so as to pass over whatever has no mass.
  const double least = bounds.opening > 0 ? std::nextafter(bounds.opening, infinity) : 0;
  const double target = std::min(std::max(bounds.widen(integrated), least), bounds.closing);
  return std::clamp(values.inverse(target), law.lower, law.upper);
}

double kind_draw(const Law& law, Variates& variates) {
  return visit(
      law, [](const auto& f, Variates* from) { return kinds::draw(f, *from); }, &variates);
}

// Rejection is quickest for a wide window and hopeless for a narrow one, so after a few tries inversion takes over.
[[gnu::noinline]] double truncated_draw(const Law& law, Variates& variates) {
  constexpr int tries = 6;
  for (int i = 0; i < tries; ++i)
    if (const double x = kind_draw(law, variates); x >= law.lower && x <= law.upper) return x;
  return truncated_inverse(law, variates.exponential());
}

}  // namespace

double draw(const Law& law, Variates& variates) {
  return law.shift + (law.truncated ? truncated_draw(law, variates) : kind_draw(law, variates));
}

void draw_many(const Law& law, Variates& variates, std::span<double> out) {
  const auto fill = [](const auto& f, Variates* from, std::span<double> to) { kinds::draw_many(f, *from, to); };
  visit(law, fill, &variates, out);
  if (law.truncated)
    for (double& x : out)
      if (x < law.lower || x > law.upper) x = truncated_draw(law, variates);
  if (law.shift != 0) kinds::rescale(out, 1, law.shift);
}

double survival(const Law& law, double age) {
  if (law.truncated) return std::exp(-integrated_hazard(law, age));
  return visit(
      law, [](const auto& f, double x) { return kinds::survival(f, x); }, age - law.shift);
}

double integrated_hazard(const Law& law, double age) { return integrated_hazard_of(Values{law}, age); }

double log_density(const Law& law, double age) { return log_density_of(Values{law}, age); }

double hazard(const Law& law, double age) {
  const Values values{law};
  const double x = age - law.shift;
  if (x < law.lower) return 0;
  if (x >= law.upper) return infinity;
  if (law.upper == infinity) return values.hazard(x);
  const double left = values.integrated_hazard(law.upper) - values.integrated_hazard(x);
  return left > 0 ? values.hazard(x) / -std::expm1(-left) : infinity;
}

double inverse_survival(const Law& law, double survival) {
  if (law.truncated) return inverse_integrated_hazard(law, -std::log(std::clamp(survival, 0.0, 1.0)));
  return law.shift + visit(
                         law, [](const auto& f, double s) { return kinds::inverse_survival(f, s); }, survival);
}

double inverse_integrated_hazard(const Law& law, double integrated) {
  if (!law.truncated) return law.shift + Values{law}.inverse(integrated);
  return law.shift + truncated_inverse(law, std::max(integrated, 0.0));
}

Space space(const Law& law) {
  const bool linear = visit(law, []<class F>(const F&) { return kinds::InLinearSpace<F>; });
  return linear && !law.truncated ? Space::linear : Space::log;
}

double first_age(const Law& law) { return law.shift + Values{law}.first_age(); }

double last_age(const Law& law) { return law.shift + Values{law}.last_age(); }

bool has_atoms(const Law& law) {
  return visit(law, [](const auto& f) { return kinds::has_atoms(f); });
}

std::optional<double> exponential_rate(const Law& law) {
  if (!kinds::is<kinds::Exponential<double>>(law) || law.truncated || law.shift != 0) return std::nullopt;
  return std::abs(law.parameters[0]);
}

double hazard_over(const Law& law, const Law& other) {
  if (law.kind != other.kind || law.shift != other.shift || law.truncated || other.truncated) return NAN;
  const auto ratio = []<class F>(const F& f, const Law* base) -> double {
    if constexpr (requires { f.hazard_over(f); }) return f.hazard_over(kinds::view<F>(*base));
    return NAN;
  };
  return visit(law, ratio, &other);
}

double mean(const Law& law) {
  const auto closed = visit(law, [](const auto& f) -> std::optional<double> {
    if constexpr (requires { f.mean(); }) return f.mean();
    return std::nullopt;
  });
  if (closed && (!law.truncated || (*closed == infinity && law.upper == infinity))) return law.shift + *closed;
  if (inverse_survival(law, std::numeric_limits<double>::min()) == infinity) return infinity;
  return kinds::integrate_unit([&](double u) { return inverse_survival(law, u); });
}

static Slopes curve_of(const LawTangent& tangent) {
  const Law& law = tangent.law;
  Slopes curve{
      law, {}, {law.shift, tangent.shift}, {law.lower, tangent.lower}, {law.upper, tangent.upper}, tangent.table.get()};
  for (std::size_t i = 0; i < curve.parameters.size(); ++i)
    curve.parameters[i] = {law.parameters[i], tangent.parameters[i]};
  return curve;
}

double log_density_slope(const LawTangent& tangent, double age, double age_slope) {
  if (tangent.step != 0) return log_density_difference(tangent, age, age_slope);
  return log_density_of(curve_of(tangent), Dual(age, age_slope)).slope;
}

double integrated_hazard_slope(const LawTangent& tangent, double age, double age_slope) {
  if (tangent.step != 0) return integrated_hazard_difference(tangent, age, age_slope);
  return integrated_hazard_of(curve_of(tangent), Dual(age, age_slope)).slope;
}

double CustomLaw::inverse_integrated_hazard(double integrated) const {
  return kinds::invert(integrated, 0, last_age(), std::min(1.0, last_age() / 2), [&](double age) {
    return kinds::Hazards{integrated_hazard(age), hazard(age)};
  });
}

}  // namespace clockrace
