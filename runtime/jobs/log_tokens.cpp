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
      if (family.per != none && &arc == &family.arcs[family.per]) {
        const auto caps = [&](const Arc& other) { return !other.need.is(&other == &arc ? 1 : 0); };
        place.order_matters |= !family.servers.empty() || std::any_of(family.arcs.begin(), family.arcs.end(), caps);
        place.arrival_matters |= family.memory == Memory::continued;
      } else if (arc.change.numbers || arc.change.constant < 0) {
        place.order_matters |= family.take != Take::random;
      }
    }
    for_each_step(family.actions,
                  [&](const Step& step) { places_[step.target.block].order_matters |= family.take != Take::random; });
  }
}

// That of the clock's own token, or else of the first input that loses a token that is told apart.
std::uint32_t LogFollower::pool_named_by(Instance instance) const {
  const Family& family = net_.families[instance.family];
  for (const Arc& arc : family.arcs) {
    const std::uint32_t first = plan_.blocks[arc.place.block].first_pool;
    const bool own = family.per != none && &arc == &family.arcs[family.per];
    if (first != none && (own || arc.change[instance.row] < 0))
      return first + arc.place[instance.row] - net_.blocks[arc.place.block].first;
  }
  return none;
}

bool LogFollower::is_named_later(std::uint32_t token) {
  if (!last_mentions_) {
    last_mentions_.emplace();
    for (std::size_t k = 0; k < log_->token.size(); ++k)
      if (log_->token[k] >= 0)
        (*last_mentions_)[{pool_named_by({log_->transition[k], log_->instance_of(k)}), log_->token[k]}] = k;
  }
  const PlacedToken& placed = r_.delays_.token(token);
  const auto mention = last_mentions_->find({placed.pool, placed.number});
  return mention != last_mentions_->end() && mention->second >= next_;
}

// Whether two tokens of a pool have the same future, but for their order.
bool LogFollower::are_alike(std::uint32_t block, std::uint32_t one, std::uint32_t other) const {
  const Delays& delays = r_.delays_;
  if (places_[block].arrival_matters && delays.token(one).since != delays.token(other).since) return false;
  const std::uint32_t pool = delays.token(one).pool;
  for (std::uint32_t delay = plan_.delays.first_delay[pool]; delay < plan_.delays.first_delay[pool + 1]; ++delay) {
    const std::uint32_t x = delays.clock_of(r_.world_, one, delay), y = delays.clock_of(r_.world_, other, delay);
    if (!delays.same_activity(x, y) || (delays.has_started(x) && !delays.functional().alike(x, y))) return false;
  }
  return true;
}

std::uint32_t LogFollower::take_named(const SparseReplicate::Taking& taking, std::int64_t number) {
  const std::uint32_t token = r_.delays_.numbered_token(taking.pool, static_cast<std::uint32_t>(number));
  if (token == none) throw Impossible{fmt::format("{} takes token {}, which is not there", event_name(), number)};
  const Take take = net_.families[taking.taker.family].take;
  if (take == Take::random) {
    functional() -= std::log(taking.present);
  } else if (token != r_.delays_.choose_token(r_.world_, taking.pool, none, take, taking.taker)) {
    throw Impossible{
        fmt::format("{} takes token {}, which is not the one that its `take` picks", event_name(), number)};
  }
  return token;
}

std::uint32_t LogFollower::take_unnamed(const SparseReplicate::Taking& taking) {
  struct Kind {
    std::uint32_t token;
    double count;
  };
  std::vector<Kind> kinds;
  bool parted = false;  // from the last kind, by a token that must stay
  for (std::uint32_t token = r_.delays_.first_token(taking.pool); token != none;
       token = r_.delays_.token(token).newer) {
    if (is_named_later(token)) {
      parted = places_[taking.block].order_matters;
      continue;
    }
    if (kinds.empty() || parted || !are_alike(taking.block, kinds.back().token, token)) kinds.push_back({token, 0});
    ++kinds.back().count;
    parted = false;
  }
  const std::string firing = fmt::format("the firing of '{}' at time {}",
                                         instance_name(net_, taking.taker.family, taking.taker.row), r_.now());
  const std::string& place = net_.blocks[taking.block].name;
  if (kinds.empty()) throw Impossible{fmt::format("{} takes a token of '{}' that a later event needs", firing, place)};
  const Kind& kind = kinds[choices_.choose(kinds.size())];
  if (choices_.breadth() > std::max(16.0, most_events_followed / static_cast<double>(log_->time.size() + 16)))
    throw InputError(
        fmt::format("{} leaves open which tokens of '{}' it took, and the events leave too many such ways "
                    "to add up; a `take` of \"oldest\" or \"newest\" leaves none",
                    firing, place));
  functional() += std::log(kind.count / taking.present);
  return kind.token;
}

std::uint32_t LogFollower::take(const SparseReplicate::Taking& taking) {
  if (named_token_ >= 0) return take_named(taking, std::exchange(named_token_, -1));
  const Family& family = net_.families[taking.taker.family];
  if (family.take != Take::random)
    return r_.delays_.choose_token(r_.world_, taking.pool, none, family.take, taking.taker);
  if (taking.empties && !family.reads_waited) return r_.delays_.first_token(taking.pool);
  return take_unnamed(taking);
}

}  // namespace clockrace
