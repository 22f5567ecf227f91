// Which tokens the firings of a log took.
//
// An event names one token at most. Any other that it took at random is one that no later event names, and the
// likelihood is the sum over those. Tokens that are alike count as one way.
#include <clockrace/runtime/jobs/log_follower.hpp>

#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/messages/naming.hpp>

#include <fmt/format.h>

namespace clockrace {

void LogFollower::classify_places() {
  places_.resize(net_.blocks.size());
  for (const Family& family : net_.families) {
    for (const Wait& wait : family.waits) places_[wait.place.block].arrival_matters = true;
    for (const Arc& arc : family.arcs) {
      PlaceTraits& place = places_[arc.place.block];
      if (family.owns_clocks(arc)) {
        place.order_matters |= !family.servers.empty() || family.needs_other_tokens();
        place.arrival_matters |= family.memory.has_token_age;
      } else if (arc.change.numbers || arc.change.constant < 0) {
        place.order_matters |= family.take != Take::random;
      }
    }
    for_each_step(family.actions,
                  [&](const Step& step) { places_[step.target.block].order_matters |= family.take != Take::random; });
  }
}

// That of the clock's own token, or else of the first input that loses a token that is told apart.
PoolId LogFollower::pool_named_by(Instance instance) const {
  const Family& family = net_.families[instance.family];
  for (const Arc& arc : family.arcs)
    if (plan_.blocks[arc.place.block].first_pool && (family.owns_clocks(arc) || arc.change[instance.row] < 0))
      return r_.pool_of(arc.place.block, arc.place[instance.row]);
  return {};
}

// None if the pool has no such token.
TokenId LogFollower::numbered_token(PoolId pool, std::int64_t number) {
  const TokenColumns& tokens = world_.tokens;
  std::vector<TokenId>& numbered = numbered_[pool];
  const std::size_t known = numbered.size();
  numbered.resize(tokens.pools[pool].arrived);
  for (TokenId token = tokens.pools[pool].newest; token && tokens[token].number >= known; token = tokens[token].older)
    numbered[tokens[token].number] = token;
  const TokenId token = std::cmp_less(number, numbered.size()) ? numbered[number] : TokenId();
  return token && tokens[token].pool == pool && tokens[token].number == number ? token : TokenId();
}

bool LogFollower::is_named_later(TokenId token) {
  if (!last_mentions_) {
    last_mentions_.emplace();
    for (std::size_t k = 0; k < log_->token.size(); ++k)
      if (log_->token[k] >= 0)
        (*last_mentions_)[{pool_named_by({log_->transition[k], log_->instance_of(k)}), log_->token[k]}] = k;
  }
  const PlacedToken& placed = world_.tokens[token];
  const auto mention = last_mentions_->find({placed.pool, placed.number});
  return mention != last_mentions_->end() && mention->second >= next_;
}

// Whether two tokens of a pool have the same future, but for their order.
bool LogFollower::are_alike(std::uint32_t block, TokenId one, TokenId other) const {
  if (places_[block].arrival_matters && world_.tokens[one].since != world_.tokens[other].since) return false;
  for (const DelayId delay : plan_.delays.delays_of(world_.tokens[one].pool)) {
    const ClockId x = world_.clock_of(one, delay), y = world_.clock_of(other, delay);
    if (world_.clocks.activity(x) != world_.clocks.activity(y)) return false;
    const Family& family = world_.family_of(world_.delay(delay).instance);
    const bool memoryless = family.law.constant && exponential_rate(*family.law.constant) && !family.memory.rewinds();
    const bool has_started = world_.clocks.activity(x) != Activity::idle;
    if (has_started && !memoryless && !r_.clocks.likelihood().alike(x.index(), y.index())) return false;
  }
  return true;
}

TokenId LogFollower::take_named(const TokenRequest& taking, std::int64_t number) {
  const TokenId token = numbered_token(taking.pool, number);
  if (!token) throw Impossible{fmt::format("{} takes token {}, which is not there", event_name(), number)};
  if (net_.families[taking.taker.family].take == Take::random) {
    log_likelihood() -= std::log(taking.present);
  } else if (token != choose_token(world_, taking.pool, taking.taker)) {
    throw Impossible{
        fmt::format("{} takes token {}, which is not the one that its `take` picks", event_name(), number)};
  }
  return token;
}

TokenId LogFollower::take_unnamed(const TokenRequest& taking) {
  struct Kind {
    TokenId token;
    double count;
  };
  std::vector<Kind> kinds;
  bool parted = false;  // from the last kind, by a token that must stay
  for (TokenId token = world_.tokens.pools[taking.pool].oldest; token; token = world_.tokens[token].newer) {
    if (is_named_later(token)) {
      parted = places_[taking.block].order_matters;
      continue;
    }
    if (kinds.empty() || parted || !are_alike(taking.block, kinds.back().token, token)) kinds.push_back({token, 0});
    ++kinds.back().count;
    parted = false;
  }
  const std::string firing = fmt::format("the firing of '{}' at time {}",
                                         instance_name(net_, taking.taker.family, taking.taker.row), world_.now());
  const std::string& place = net_.blocks[taking.block].name;
  if (kinds.empty()) throw Impossible{fmt::format("{} takes a token of '{}' that a later event needs", firing, place)};
  const Kind& kind = kinds[choices_.choose(kinds.size())];
  if (choices_.breadth() > std::max(16.0, most_events_followed / static_cast<double>(log_->time.size() + 16)))
    throw InputError(
        fmt::format("{} leaves open which tokens of '{}' it took, and the events leave too many such ways "
                    "to add up; a `take` of \"oldest\" or \"newest\" leaves none",
                    firing, place));
  log_likelihood() += std::log(kind.count / taking.present);
  return kind.token;
}

TokenId LogFollower::take(const TokenRequest& taking) {
  if (named_token_ >= 0) return take_named(taking, std::exchange(named_token_, -1));
  const Family& family = net_.families[taking.taker.family];
  if (family.take != Take::random) return choose_token(world_, taking.pool, taking.taker);
  if (taking.empties && !family.reads_waited) return world_.tokens.pools[taking.pool].oldest;
  return take_unnamed(taking);
}

}  // namespace clockrace
