// Tokens as entities, in the places where it matters which one is which, and the clocks that they carry.
//
// A token has one clock for each delay of its pool, side by side. The clocks of one delay that run are always those of
// the pool's oldest tokens, unless the delay has a service line. In a place with an `order`, "older" means before in
// that.
#pragma once

#include <clockrace/components/clock_columns.hpp>
#include <clockrace/components/net.hpp>

namespace clockrace {

// In one replicate at one time.
constexpr std::size_t most_tokens_and_clocks = 200'000'000;

struct PlacedToken {
  TokenId older, newer;  // in its pool; `older` also links the free tokens
  ClockId first_clock;
  PoolId pool;  // none while it is free
  double since = 0;
  double departure = infinity;  // it will have left by then
  std::uint32_t bag_position = 0;
  std::uint32_t number = 0;  // in order of arrival in its pool
};

struct TokenPool {
  TokenId oldest, newest;
  std::uint32_t arrived = 0;
};

struct TokenColumns {
  ColumnBy<TokenId, PlacedToken> tokens;
  ColumnBy<PoolId, TokenPool> pools;
  ColumnBy<PoolId, std::vector<TokenId>> bags;  // of the first pools: their tokens in no order, to draw from
  std::vector<double> records;                  // by token, of those that have attributes
  std::vector<PoolId> used_pools;
  std::vector<TokenId> free;  // by number of clocks, the first free token
  std::uint32_t clocks = 0;   // of all the tokens, free or not

  PlacedToken& operator[](TokenId token) { return tokens[token]; }
  const PlacedToken& operator[](TokenId token) const { return tokens[token]; }
};

enum class Activity : std::uint8_t {
  idle,
  saved_suspended,  // it has come from a saved replicate, and has no draw yet
  suspended,
  // The rest count as running, for the order of tokens.
  fired,          // it starts afresh at the next review
  saved_running,  // it is drawn at the next review
  tied,
  running,
};

struct DelayClocks {
  struct Owner {
    TokenId token;
    Activity activity = Activity::idle;
  };
  // The tokens whose clocks run for one delay.
  struct Running {
    std::uint32_t count = 0;
    TokenId newest;
  };

  ClockColumns columns;  // `law` holds the delay
  ColumnBy<ClockId, Owner> owners;
  ColumnBy<DelayId, Running> running;

  DelayId delay(ClockId clock) const { return DelayId(columns.law[clock.index()]); }
  Activity& activity(ClockId clock) { return owners[clock].activity; }
  Activity activity(ClockId clock) const { return owners[clock].activity; }
  bool has_firing_time(ClockId clock) const { return activity(clock) >= Activity::tied; }
  double& firing_time(ClockId clock) { return columns.firing_time[clock.index()]; }
  double firing_time(ClockId clock) const { return columns.firing_time[clock.index()]; }
  Clock load(ClockId clock) const { return columns.load(clock.index()); }
  void store(ClockId clock, const Clock& value) { columns.store(clock.index(), value); }
};

}  // namespace clockrace
