// The due `at` firings of families whose instances all have one rank.
//
// The first of k equals in a race is any of them alike, and comes k times as soon. So a family enters a tie once, as an
// urn, and a firing costs the same however many are due.
#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/queues/tie_break.hpp>

namespace clockrace {

class Urns {
 public:
  explicit Urns(const Net& net);

  bool serves(std::uint32_t family) const { return urn_of_[family] != none; }
  void add(std::uint32_t family, UntimedId id) {
    Urn& urn = urns_[urn_of_[family]];
    urn.ids.push_back(id);
    urn.changed = true;
  }
  void clear();

  // Brings their entries in the tie, which have ids from `first_id`, up to date. It must follow any other entries.
  void enter(TieBreak& ties, std::uint32_t first_id, Variates& variates);
  // The tie's first entry is an urn's. Draws from that urn, unless the entry is void.
  UntimedId draw(TieBreak& ties, std::uint32_t first_id, Variates& variates);

 private:
  struct Urn {
    TieRank rank;
    std::vector<UntimedId> ids;
    std::uint32_t ticket = 0;
    bool changed = false;  // since its entry was drawn
  };

  std::vector<Urn> urns_;
  std::vector<std::uint32_t> urn_of_;  // beside Net::families
};

}  // namespace clockrace
