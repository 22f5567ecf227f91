// No finite test shows that a matrix-exponential density is never negative, so it is searched for a place where it is.
#include <clockrace/systems/laws/matrix/table.hpp>

#include <fmt/format.h>

namespace clockrace::matrix {
namespace {

// The age of a negative hazard between `from` and `from` + width, by ternary search for the lowest.
std::optional<double> negative_in_dip(const Table& table, const Vector& from, double width) {
  Vector phase;
  double low = 0, high = width;
  for (int step = 0; step < 30; ++step) {
    const double ages[] = {(2 * low + high) / 3, (low + 2 * high) / 3};
    double hazards[2];
    for (int i = 0; i < 2; ++i) {
      hazards[i] = evolve(table.ladder, from.data(), ages[i], phase).hazard;
      if (density_is_negative(table, phase.data())) return ages[i];
    }
    (hazards[0] < hazards[1] ? high : low) = ages[hazards[0] < hazards[1]];
  }
  return std::nullopt;
}

// Steps along the ages, 512 steps to a level of the ladder, and looks closely wherever the hazard dips.
std::optional<double> negative_age(const Table& table, const double* entry) {
  constexpr double steps_per_level = 512, least_survival = 1e-14;
  const Ladder& ladder = table.ladder;
  struct Point {
    Vector phase;
    double age = 0, hazard = 0;
  } points[3];
  if (density_is_negative(table, entry)) return 0;
  points[0].hazard = evolve(ladder, entry, 0, points[0].phase).hazard;
  double step = ladder.cell, survival = 1;
  for (std::size_t k = 1; survival > least_survival; ++k) {
    const Point &older = points[(k + 1) % 3], &old = points[(k + 2) % 3];
    Point& now = points[k % 3];
    if (old.age >= steps_per_level * step) step *= Ladder::base;
    now.age = old.age + step;
    advance(ladder, old.phase.data(), step, now.phase);
    survival *= normalise(now.phase.data(), ladder.order, now.phase.data());
    // A survival below 0 has to rise again.
    if (survival < -least_survival) return now.age;
    if (survival > least_survival && density_is_negative(table, now.phase.data())) return now.age;
    now.hazard = std::inner_product(ladder.exits.begin(), ladder.exits.end(), now.phase.data(), 0.0);
    const auto [least, most] = std::minmax(older.hazard, now.hazard);
    if (k < 2 || old.hazard > least || old.hazard > most / 2) continue;
    if (const auto age = negative_in_dip(table, older.phase, now.age - older.age)) return older.age + *age;
  }
  return std::nullopt;
}

// The entry vectors after a short, a middling and a long gap, with each mark that may end it.
void add_successors(const Table& table, const std::vector<double> entry, std::vector<std::vector<double>>& entries) {
  Vector aged, next;
  for (const double survival : {0.999, 0.5, 0.001}) {
    quantile(table.ladder, entry.data(), 1 - survival, survival, &aged);
    const double density = std::inner_product(table.exits[0].begin(), table.exits[0].end(), aged.data(), 0.0);
    for (int mark = 1; mark <= table.marks(); ++mark) {
      multiply(aged.data(), table.arrivals[mark], next);
      if (normalise(next.data(), table.order(), next.data()) > 1e-6 * density)
        entries.emplace_back(next.data(), next.data() + table.order());
    }
  }
}

}  // namespace

bool density_is_negative(const Table& table, const double* v) {
  for (int mark = 1; mark <= table.marks(); ++mark) {
    const std::vector<double>& exits = table.exits[mark];
    const double density = std::inner_product(exits.begin(), exits.end(), v, 0.0);
    if (density >= 0) continue;
    double terms = 0, size = 0;
    for (std::size_t i = 0; i < exits.size(); ++i) {
      terms += std::abs(v[i] * exits[i]);
      size += std::abs(v[i]);
    }
    if (density < -1e-8 * terms - 1e-14 * size / table.ladder.cell) return true;
  }
  return false;
}

void check_densities(const Table& table) {
  const std::size_t most_entries = table.renewal ? 1 : 10 + 3 * std::min(table.marks(), 10);
  std::vector<std::vector<double>> entries{table.start};
  for (std::size_t k = 0; k < std::min(entries.size(), most_entries); ++k) {
    if (const auto age = negative_age(table, entries[k].data()))
      kinds::refuse(table.name, fmt::format("the density goes negative near the age {:.4g}{}", *age,
                                            k ? " in a gap after the first" : ""));
    if (entries.size() < most_entries) add_successors(table, entries[k], entries);
  }
}

}  // namespace clockrace::matrix
