// Whose clocks run, for the delays whose tokens are not served in order of arrival: those of a place with an `order`,
// and those whose guard chooses among the tokens.
#pragma once

#include <clockrace/systems/tokens/records.hpp>
#include <clockrace/systems/tokens/state_reads.hpp>

namespace clockrace {

class ServiceLines {
 public:
  void reset(const World& world);

  // It has arrived, or its attributes have changed.
  void request_review(DelayId delay, TokenId token) { lines_[delay].to_check.push_back(token); }
  void remove(World& world, DelayId delay, TokenId token);
  // Of a saved replicate.
  void add_served(World& world, DelayId delay, TokenId token) { lines_[delay].served.insert(key_of(world, token)); }

  struct Changes {
    std::vector<TokenId> stopped, started;
  };
  // Serves the first so many of the eligible tokens.
  const Changes& review(World& world, DelayId delay, std::uint32_t wanted);

 private:
  struct Line {
    TokenSet served, waiting;  // the eligible tokens
    std::vector<TokenId> to_check;
    StateReads reads;  // of the guard
  };

  void check_guards(World& world, DelayId id);

  ColumnBy<DelayId, Line> lines_;
  Changes changes_;
};

}  // namespace clockrace
