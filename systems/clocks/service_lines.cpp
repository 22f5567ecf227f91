#include <clockrace/systems/clocks/service_lines.hpp>

#include <clockrace/systems/firing/subscripts.hpp>

namespace clockrace {
namespace {

bool is_eligible(World& world, Instance instance, TokenId token) {
  const Formula& guard = world.family_of(instance).clock_guard;
  if (guard.empty()) return true;
  show_token(world, token, world.plan_of(instance).own_view);
  check_subscripts(*world.net, instance, guard, world.state());
  return evaluate(guard, world.state(), instance.row) != 0;
}

}  // namespace

void ServiceLines::reset(const World& world) {
  lines_.clear();
  if (world.plan->delays.has_lines) lines_.resize(world.plan->delays.delays.size());
}

void ServiceLines::remove(World& world, DelayId delay, TokenId token) {
  const TokenKey key = key_of(world, token);
  if (lines_[delay].served.erase(key) == 0) lines_[delay].waiting.erase(key);
}

// A guard that reads the state as well must look at every token again when that changes.
void ServiceLines::check_guards(World& world, DelayId id) {
  Line& line = lines_[id];
  const DelayPlan::Delay& delay = world.delay(id);
  const Formula& guard = world.family_of(delay.instance).clock_guard;
  line.reads.note(guard, world.state(), delay.instance.row);
  if (line.reads.have_changed()) {
    line.to_check.clear();
    for (TokenId token = world.tokens.pools[delay.pool].oldest; token; token = world.tokens[token].newer)
      line.to_check.push_back(token);
  }
  for (const TokenId token : line.to_check) {
    if (world.tokens[token].pool != delay.pool) continue;
    const TokenKey key = key_of(world, token);
    if (is_eligible(world, delay.instance, token)) {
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
  TokenSet &served = lines_[delay].served, &waiting = lines_[delay].waiting;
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
