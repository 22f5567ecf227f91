#include <clockrace/systems/laws/arrivals.hpp>

#include <clockrace/systems/laws/catalogue.hpp>

namespace clockrace {
namespace {

using kinds::Arrivals, kinds::LongGap, kinds::ShortGap;

matrix::Vector phase_at_arrival(const Law& law, std::span<const double> phase, double gap) {
  matrix::Vector aged;
  matrix::evolve(matrix::table_of(law).ladder, phase.data(), std::max(gap - law.shift, 0.0), aged);
  return aged;
}

}  // namespace

std::size_t phase_size(const Law& law) {
  return kinds::is<Arrivals<true>, Arrivals<false>>(law) ? matrix::table_of(law).order() : 0;
}

int mark_count(const Law& law) { return phase_size(law) > 0 ? matrix::table_of(law).marks() : 1; }

void start_phase(const Law& law, std::span<double> phase) {
  if (const std::size_t size = phase_size(law)) std::copy_n(matrix::table_of(law).start.data(), size, phase.data());
}

Law gap_law(const Law& law, std::span<const double> phase) {
  Law gap = law;
  const std::size_t size = phase_size(law);
  if (size == 0) return gap;
  if (size <= gap.parameters.size()) {
    gap.kind = kinds::kind_of<ShortGap>;
    std::copy_n(phase.data(), size, gap.parameters.data());
  } else {
    gap.kind = kinds::kind_of<LongGap>;
    gap.table = std::make_shared<LongGap::Entry>(LongGap::Entry{
        {}, std::static_pointer_cast<const matrix::Table>(std::move(gap.table)), {phase.data(), phase.data() + size}});
  }
  return gap;
}

int arrive(const Law& law, std::span<double> phase, double gap, Variates& variates) {
  if (phase_size(law) == 0) return 1;
  return matrix::take_arrival(matrix::table_of(law), phase_at_arrival(law, phase, gap), variates, phase.data());
}

double observe_arrival(const Law& law, std::span<double> phase, double gap, int mark) {
  if (mark < 0 || mark > mark_count(law)) return -infinity;
  if (phase_size(law) == 0) return 0;
  return matrix::observe_arrival(matrix::table_of(law), phase_at_arrival(law, phase, gap), mark, phase.data());
}

void draw_gaps(const Law& law, std::span<double> phase, Variates& variates, std::span<double> gaps,
               std::span<int> marks) {
  if (phase_size(law) > 0 && !law.truncated) {
    matrix::draw_gaps(matrix::table_of(law), phase.data(), variates, gaps, marks);
    if (law.shift != 0)
      for (double& gap : gaps) gap += law.shift;
    return;
  }
  const std::size_t bulk = phase_size(law) > 0 ? 0 : gaps.size() / Variates::batch * Variates::batch;
  if (bulk > 0) draw_many(law, variates, gaps.first(bulk));
  std::fill(marks.begin(), marks.end(), 1);
  for (std::size_t i = bulk; i < gaps.size(); ++i) {
    gaps[i] = draw(gap_law(law, phase), variates);
    const int mark = arrive(law, phase, gaps[i], variates);
    if (!marks.empty()) marks[i] = mark;
  }
}

}  // namespace clockrace
