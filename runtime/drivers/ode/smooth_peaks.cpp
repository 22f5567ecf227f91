#include <clockrace/runtime/drivers/ode/smooth_peaks.hpp>

#include <clockrace/systems/expression/derived.hpp>

#include <boost/math/tools/minima.hpp>

namespace clockrace {

SmoothPeaks::SmoothPeaks(const Net& net, const SteppedPlan& plan, LaneTable& table, std::function<void(double)> load)
    : net_(net), plan_(plan), table_(table), load_(std::move(load)) {
  for (const std::uint32_t id : plan.maxima)
    for (std::uint32_t k = 0; k < net.derived[id].count && !is_condition(net.derived[id].body.root().op); ++k)
      elements_.push_back({&net.derived[id], k});
  values_.resize(elements_.size() * points);
}

void SmoothPeaks::load(double time) {
  load_(time);
  refresh(net_, plan_.maxima_needs, table_.state(0));
}

void SmoothPeaks::search(double from, double to) {
  if (elements_.empty() || !(to > from) || from < plan_.warmup) return;
  const double gap = (to - from) / (points - 1);
  for (std::size_t point = 0; point < points; ++point) {
    load(point + 1 == points ? to : from + static_cast<double>(point) * gap);
    for (std::size_t e = 0; e < elements_.size(); ++e) values_[e * points + point] = value(elements_[e]);
  }
  for (std::size_t e = 0; e < elements_.size(); ++e)
    refine(elements_[e], std::span(values_).subspan(e * points, points), from, gap);
}

// About the greatest of the points, if it is near the peak so far, and unless it is an end towards which the value
// rises.
void SmoothPeaks::refine(const Element& element, std::span<const double> values, double from, double gap) {
  constexpr double nudge = 1e-6;
  const PeakSlots slots = element.maximum->peak(element.k);
  const State state = table_.state(0);
  const auto greatest = std::ranges::max_element(values);
  const double range = *greatest - std::ranges::min(values);
  const auto best = static_cast<double>(greatest - values.begin()), last = static_cast<double>(points - 1);
  slots.note(state, *greatest, from + best * gap);
  if (!(range > 0 && *greatest + range >= state[slots.value])) return;
  const auto depth_at = [&](double position) {
    load(from + position * gap);
    return -value(element);
  };
  if ((best == 0 || best == last) && -depth_at(best == 0 ? nudge : last - nudge) < *greatest) return;
  std::uintmax_t most_steps = 100;
  const auto [position, depth] = boost::math::tools::brent_find_minima(depth_at, std::max(best - 1, 0.0),
                                                                       std::min(best + 1, last), 26, most_steps);
  slots.note(state, -depth, from + position * gap);
}

}  // namespace clockrace
