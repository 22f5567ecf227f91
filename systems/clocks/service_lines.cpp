#include <clockrace/systems/clocks/service_lines.hpp>

namespace clockrace {

void ServiceLines::reset(const World& world) {
  lines_.clear();
  if (world.plan->delays.has_lines) lines_.resize(world.plan->delays.delays.size());
}

void ServiceLines::remove(World& world, DelayId delay, TokenId token) {
  const TokenKey key = key_of(world, token);
  if (lines_[delay].served.erase(key) == 0) lines_[delay].waiting.erase(key);
}

// A guard that reads the state as well must look at every token again.
void ServiceLines::check_guards(World& world, DelayId id) {
  Line& line = lines_[id];
  const DelayPlan::Delay& delay = world.delay(id);
  const Formula& guard = world.family_of(delay.instance).clock_guard;
  if (guard.uses() & uses::changing) {
    line.to_check.clear();
    for (TokenId token = world.tokens.pools[delay.pool].oldest; token; token = world.tokens[token].newer)
      line.to_check.push_back(token);
  }
  for (const TokenId token : line.to_check) {
    if (world.tokens[token].pool != delay.pool) continue;
    const TokenKey key = key_of(world, token);
    if (!guard.empty()) show_token(world, token, world.plan_of(delay.instance).own_view);
    if (evaluate_or(1, guard, world.state(), delay.instance.row) != 0) {
      if (!line.served.contains(key)) line.waiting.insert(key);
    } else if (line.served.erase(key) > 0) {
      changes_.stopped.push_back(token);
    } else {
      line.waiting.erase(key);
    }
  }
  line.to_check.clear();
}

const ServiceLines::Changes& ServiceLines::review(World& world, DelayId delay, std::uint32_t wanted) {
  changes_.stopped.clear();
  changes_.started.clear();
  check_guards(world, delay);
  auto& [served, waiting, to_check] = lines_[delay];
  for (;;) {
    const bool is_overtaken = !served.empty() && !waiting.empty() && *waiting.begin() < *served.rbegin();
    if (served.size() > wanted || (served.size() == wanted && is_overtaken)) {
      changes_.stopped.push_back(served.rbegin()->token);
      waiting.insert(served.extract(std::prev(served.end())));
    } else if (served.size() < wanted && !waiting.empty()) {
      changes_.started.push_back(waiting.begin()->token);
      served.insert(waiting.extract(waiting.begin()));
    } else {
      return changes_;
    }
  }
}

}  // namespace clockrace
