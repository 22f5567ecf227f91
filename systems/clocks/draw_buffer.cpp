#include <clockrace/systems/clocks/draw_buffer.hpp>

#include <clockrace/systems/laws/arrivals.hpp>

#include <algorithm>

namespace clockrace {

void DrawBuffer::start(const Law& law, Variates& variates) {
  law_ = law;
  phase_.resize(phase_size(law));
  if (!phase_.empty()) start_phase(law, phase_);
  refill(variates);
}

void DrawBuffer::refill(Variates& variates) {
  next_ = 0;
  size_ = static_cast<std::uint32_t>(std::clamp<std::size_t>(2 * size_, Variates::batch, values_.size()));
  const std::span<double> values(values_.data(), size_);
  phase_.empty() ? draw_many(law_, variates, values) : draw_gaps(law_, phase_, variates, values, {});
}

}  // namespace clockrace
