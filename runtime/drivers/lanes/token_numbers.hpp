#pragma once

#include <cstdint>
#include <deque>
#include <vector>

namespace clockrace {

// For an event log: numbers the tokens of the places with clocks, which the lanes know only by rank.
class TokenNumbers {
 public:
  void reset(std::size_t places) { places_.assign(places, {}); }

  std::int64_t number(std::size_t place, double rank, bool taken);

 private:
  struct Place {
    std::deque<std::int64_t> present;
    std::int64_t arrived = 0;
  };

  std::vector<Place> places_;
};

}  // namespace clockrace
