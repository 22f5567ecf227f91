#include <clockrace/runtime/study/path_probe.hpp>

#include <clockrace/systems/messages/naming.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <set>

namespace clockrace {

using namespace std::chrono_literals;

Growth growth_of(const Net& net, State state, const std::vector<double>& start) {
  double total = 0, most = 0;
  std::uint32_t leading_block = none, leading_slot = 0;
  std::set<std::string_view> places;  // hidden stages bear their place's name, and hold its tokens over again
  for (std::uint32_t b = 0; b < net.blocks.size(); ++b) {
    const Block& block = net.blocks[b];
    if (block.kind != Block::Kind::place || !places.insert(block.name).second) continue;
    for (std::uint32_t slot = block.first; slot < block.first + block.size; ++slot) {
      const double gain = state[slot] - start[slot];
      total += gain;
      if (!(gain > most)) continue;
      most = gain;
      leading_block = b;
      leading_slot = slot;
    }
  }
  return {total, leading_block == none ? "" : slot_name(net, leading_block, leading_slot)};
}

std::optional<LongPath> PathProbe::long_path() const {
  const std::lock_guard lock(mutex_);
  return long_path_;
}

void PathProbe::forget() {
  history_.reset();
  const std::lock_guard lock(mutex_);
  long_path_.reset();
}

std::string PathProbe::name_of(std::uint64_t path) const {
  const std::string scenario = layout_.scenarios > 1 ? fmt::format(" of scenario {}", path / layout_.replicates) : "";
  return fmt::format("replicate {}{}", path % layout_.replicates, scenario);
}

void PathProbe::answer(const PathPosition& position, const std::function<Growth()>& growth, Clock::time_point now) {
  asked_.store(false, std::memory_order_relaxed);
  if (!history_ || history_->path != position.path) {
    forget();
    history_ = History{position.path, now, 250ms};
  }
  const Clock::duration age = now - history_->first_seen;
  if (growth && age >= history_->next_census) {
    history_->next_census = 2 * age;
    take_census(position, growth());
  }
  if (age < 1s) return;
  const double until = layout_.times.back();
  const auto firings = static_cast<std::uint64_t>(std::fmin(position.firings, 0x1p62));
  std::string text = fmt::format("{} is at time {:g} of {:g}{}", name_of(position.path), std::min(position.time, until),
                                 until, firings > 0 ? ", " + counted(firings, "firing") : "");
  const std::lock_guard lock(mutex_);
  long_path_ = LongPath{position.path, std::move(text), history_->warning};
}

// The tokens are exploding if, over two spans in which they rose by half or more, the rate of their logarithm has not
// fallen, and at that rate they would rise a thousandfold before the horizon. Growth like a power of time fails the
// first test, and an epidemic in a closed population gains no tokens.
void PathProbe::take_census(const PathPosition& position, const Growth& growth) {
  auto& [first, second, third] = history_->censuses;
  first = second;
  second = third;
  third = {position.time, growth.tokens};
  if (first.tokens < 1000 || second.tokens < 1.5 * first.tokens || third.tokens < 1.5 * second.tokens) return;
  const auto rate = [](Census from, Census to) { return std::log(to.tokens / from.tokens) / (to.time - from.time); };
  const double latest = rate(second, third), until = layout_.times.back();
  if (!(latest >= 0.9 * rate(first, second) && latest * (until - third.time) >= std::log(1000.0))) return;
  history_->warning = fmt::format(
      "'{}' is growing without bound in {}: by time {:g} of {:g} the net has gained {:.2g} tokens, which double every "
      "{:.2g}. Unless that slows, the replicate may never end; `stop` or `max_events` would end it",
      growth.place, name_of(position.path), third.time, until, third.tokens, std::numbers::ln2 / latest);
}

}  // namespace clockrace
