// Draws gaps by walking or by inverting, and moves the phase on.
#include <clockrace/systems/laws/matrix/table.hpp>

#include <fmt/format.h>

namespace clockrace::matrix {
namespace {

std::size_t draw_phase(const Table& table, const double* entry, Variates& variates) {
  return index_at({entry, table.order()}, variates.uniform());
}

const QuantileTable& quantiles_of(const Table& table) {
  std::call_once(table.quantiles_built, [&] { table.quantiles = QuantileTable(table.ladder, table.start.data()); });
  return table.quantiles;
}

double renewal_age(const Table& table, const QuantileTable& quantiles, double integrated) {
  const double age = quantiles(integrated);
  return std::isnan(age) ? inverse(table.ladder, table.start.data(), integrated) : age;
}

// Proportional to the density of arriving with this mark; the mark 0 stands for any.
double mark_weight(const Table& table, const Vector& aged, int mark) {
  return std::inner_product(table.exits[mark].begin(), table.exits[mark].end(), aged.data(), 0.0);
}

int draw_mark(const Table& table, const Vector& aged, Variates& variates) {
  if (table.marks() == 1) return 1;
  double point = variates.uniform() * mark_weight(table, aged, 0);
  int chosen = 1;
  for (int mark = 1; mark <= table.marks() && point >= 0; ++mark) {
    const double weight = mark_weight(table, aged, mark);
    if (weight > 0) chosen = mark;
    point -= weight;
  }
  return chosen;
}

// phase = aged Dk, normalised. An arrival that cannot happen, which only a forced or observed one can be, says nothing
// about the phase, and the process starts again.
void enter(const Table& table, const Vector& aged, int mark, double* phase) {
  Vector next;
  multiply(aged.data(), table.arrivals[mark], next);
  if (!(normalise(next.data(), table.order(), phase) > std::numeric_limits<double>::min()))
    std::copy(table.start.begin(), table.start.end(), phase);
  if (!table.markovian && (density_is_negative(table, aged.data()) || density_is_negative(table, phase)))
    throw RunError(fmt::format("{}: the density has gone negative, so the matrices define no process", table.name));
}

}  // namespace

double draw_gap(const Table& table, const double* entry, Variates& variates) {
  if (table.walks) return table.walk.gap(draw_phase(table, entry, variates), variates).time;
  if (table.renewal) return renewal_age(table, quantiles_of(table), variates.exponential());
  const double survival = variates.uniform();
  return quantile(table.ladder, entry, 1 - survival, survival, nullptr);
}

void draw_renewals(const Table& table, Variates& variates, std::span<double> out) {
  if (table.walks) {
    table.walk.gaps(draw_phase(table, table.start.data(), variates), variates, out, {});
    return;
  }
  const QuantileTable& quantiles = quantiles_of(table);
  variates.exponentials(out);
  for (double& x : out) x = renewal_age(table, quantiles, x);
}

void draw_gaps(const Table& table, double* phase, Variates& variates, std::span<double> gaps, std::span<int> marks) {
  if (gaps.empty()) return;
  if (table.walks) {
    const std::size_t next = table.walk.gaps(draw_phase(table, phase, variates), variates, gaps, marks);
    std::fill_n(phase, table.order(), 0.0);
    phase[next] = 1;
    return;
  }
  Vector aged;
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    const double survival = variates.uniform();
    gaps[i] = quantile(table.ladder, phase, 1 - survival, survival, &aged);
    const int mark = take_arrival(table, aged, variates, phase);
    if (!marks.empty()) marks[i] = mark;
  }
}

int take_arrival(const Table& table, const Vector& aged, Variates& variates, double* phase) {
  const int mark = draw_mark(table, aged, variates);
  enter(table, aged, mark, phase);
  return mark;
}

double observe_arrival(const Table& table, const Vector& aged, int mark, double* phase) {
  enter(table, aged, mark, phase);
  if (mark == 0 || table.marks() == 1) return 0;
  const double share = mark_weight(table, aged, mark) / mark_weight(table, aged, 0);
  return share > 0 ? std::log(share) : -infinity;
}

}  // namespace clockrace::matrix
