#include <clockrace/systems/clocks/draw_buffer.hpp>

#include <clockrace/systems/laws/arrivals.hpp>

#include <algorithm>

namespace clockrace {

void DrawBuffer::set_law(const Law& law, const std::vector<double>& phase) {
  has_law_ = true;
  law_ = law;
  end_phase_ = phase;
  end_phase_.resize(phase_size(law));
  if (phase.empty() && !end_phase_.empty()) start_phase(law, end_phase_);
  first_phase_ = end_phase_;
}

void DrawBuffer::refill(Variates& variates) {
  assert(has_law_);
  next_ = 0;
  size_ = static_cast<std::uint32_t>(std::clamp<std::size_t>(2 * size_, Variates::batch, values_.size()));
  const std::span<double> values(values_.data(), size_);
  if (end_phase_.empty()) return draw_many(law_, variates, values);
  first_phase_ = end_phase_;
  draw_gaps(law_, end_phase_, variates, values, {});
}

std::vector<double> DrawBuffer::phase(bool under_way) const {
  if (!has_law_ || first_phase_.empty()) return {};
  std::vector<double> phase = first_phase_;
  for (std::uint32_t k = under_way ? 1 : 0, gap = 0; k < next_; ++k) observe_arrival(law_, phase, values_[gap++], 0);
  return phase;
}

Clock DrawBuffer::revive(const SavedClock& saved, double now, Variates& variates) {
  if (end_phase_.empty()) return clockrace::revive(saved, law_, {}, now, variates);
  assert(size_ == 0);
  const Clock clock = clockrace::revive(saved, gap_law(law_, end_phase_), {}, now, variates);
  observe_arrival(law_, end_phase_, clock.firing_age, 0);
  values_[0] = clock.firing_age;
  next_ = size_ = 1;
  return clock;
}

}  // namespace clockrace
