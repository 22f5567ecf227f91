#include <clockrace/systems/observations/observation_law.hpp>

#include <clockrace/systems/laws/count_laws.hpp>
#include <clockrace/systems/laws/law_form.hpp>
#include <clockrace/systems/messages/failure.hpp>

#include <cmath>

namespace clockrace {
namespace {

// A law whose spread follows a count has none when that is 0. It is then the point that it has closed in on.
std::optional<double> as_point(const LawForm& form, std::span<const double> values) {
  const auto value_of = [&](std::string_view argument) {
    const std::optional<std::size_t> position = form.position(argument);
    return position ? values[*position] : NAN;
  };
  const bool is_normal = form.name() == "normal";
  const double mean = is_normal && !form.position("mean") ? value_of("mu") : value_of("mean");
  const double shift = form.position("shift") ? value_of("shift") : 0;
  if (std::isfinite(mean) && (value_of("sd") == 0 || (is_normal && value_of("sigma") == 0))) return mean + shift;
  const bool has_no_scale = mean == 0 || value_of("median") == 0 || value_of("scale") == 0 ||
                            value_of("mu") == -infinity || value_of("meanlog") == -infinity;
  return !is_normal && has_no_scale ? std::optional(shift) : std::nullopt;
}

struct LawOrPoint {
  Law law;
  std::optional<double> point;
};

LawOrPoint law_at(const Observation& observation, std::span<const double> values) {
  if (observation.law.constant) return {*observation.law.constant};
  if (std::ranges::any_of(values, [](double x) { return x == 0 || x == -infinity; }))
    if (const std::optional<double> point = as_point(*observation.law.form, values)) return {{}, point};
  try {
    return {observation.law.form->make(values)};
  } catch (const InputError& fault) {
    throw PathFailure(Status::bad_value, fault.what());
  }
}

double as_observed(const Observation& observation, double value) {
  return std::max(observation.least, observation.is_rounded ? std::ceil(value - 0.5) + 0.0 : value);
}

// Where the distribution function underflows, the log of the density is nearly a straight line.
double log_mass_in_far_lower_tail(const Law& law, double low, double high) {
  const double nudge = 1e-7 * std::max(std::abs(high), 1e-3), top = log_density(law, high);
  const double slope = (top - log_density(law, high - nudge)) / nudge;
  return slope > 0 ? top + std::log(-std::expm1(-slope * (high - low)) / slope) : -infinity;
}

// log P(low < X <= high), which keeps its digits in either tail.
double log_mass_between(const Law& law, double low, double high) {
  const double before = low == -infinity ? 0 : integrated_hazard(law, low), after = integrated_hazard(law, high);
  if (before == infinity) return -infinity;
  if (after < 1e-300) return log_mass_in_far_lower_tail(law, low, high);
  return std::log(-std::expm1(-std::max(0.0, after - before))) - before;
}

// Each part in turn has the law of the first, among what is left.
template <class Visit>
void for_each_part(std::span<const double> values, Visit visit) {
  const std::span<const double> entries = values.subspan(1);
  std::vector<double> after(entries.size());
  for (std::size_t k = entries.size() - 1; k > 0; --k) after[k - 1] = after[k] + entries[k];
  double left = values[0], passed_over = 0;
  for (std::size_t k = 0; k < entries.size(); ++k) {
    const double part = visit(k, std::array{std::max(left, 0.0), entries[k], after[k] + passed_over});
    if (std::isnan(part)) {
      passed_over += entries[k];
    } else {
      left -= part;
    }
  }
}

}  // namespace

bool is_joint(const Observation& observation) { return observation.count_law && observation.count_law->later_parts; }
bool is_whole(const Observation& observation) { return observation.count_law || observation.is_rounded; }

double log_density(const Observation& observation, std::span<const double> values, double datum, bool whole) {
  if (const CountLaw* law = observation.count_law) {
    law->check(values, whole);
    return law->log_mass(values, datum);
  }
  const auto [law, point] = law_at(observation, values);
  if (point) return as_observed(observation, *point) == datum ? 0 : -infinity;
  const double half = observation.is_rounded ? 0.5 : 0;
  if (datum == observation.least) return log_mass_between(law, -infinity, datum + half);
  return observation.is_rounded ? log_mass_between(law, datum - half, datum + half) : log_density(law, datum);
}

double draw(const Observation& observation, std::span<const double> values, Variates& variates, bool whole) {
  if (const CountLaw* law = observation.count_law) {
    law->check(values, whole);
    return law->draw(values, variates);
  }
  const auto [law, point] = law_at(observation, values);
  return as_observed(observation, point ? *point : draw(law, variates));
}

double log_joint_mass(const Observation& observation, std::span<const double> values, const double* parts, bool whole) {
  observation.count_law->check(values, whole);
  double total = 0;
  for_each_part(values, [&](std::size_t k, std::span<const double> own) {
    if (!std::isnan(parts[k])) total += observation.count_law->log_mass(own, parts[k]);
    return parts[k];
  });
  return total;
}

void draw_parts(const Observation& observation, std::span<const double> values, Variates& variates, bool whole,
                double* parts) {
  observation.count_law->check(values, whole);
  for_each_part(values, [&](std::size_t k, std::span<const double> own) {
    return parts[k] = observation.count_law->draw(own, variates);
  });
}

}  // namespace clockrace
