#include <clockrace/systems/leaping/overdraft.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace {
namespace {

// A debt may go round a cycle of places, and shrink only slowly. After this many turns, all that drains one is undone.
constexpr std::size_t most_turns = 1000;
// A real debt below this is less than the rounding of a few tokens, and is not worth following round.
constexpr double negligible_debt = 1e-15;

struct Reduction {
  const Stoichiometry& stoichiometry;
  State state;
  std::vector<std::uint32_t>& owing;

  // The tokens that these firings take. A Langevin firing may be negative, and then takes what it would give.
  double taken(const Amount& entry) const { return std::max(0.0, -entry.amount * state[entry.row]); }

  double drain(std::uint32_t place) const {
    double total = 0;
    for (const Amount& entry : stoichiometry.by_place[place]) total += taken(entry);
    return total;
  }

  void undo(Row firing, double firings) const {
    state[firing] -= firings;
    for (const Amount& change : stoichiometry.by_firing[firing - stoichiometry.first_firing]) {
      double& count = state[stoichiometry.places[change.row]];
      const bool sound = count >= 0;
      count -= firings * change.amount;
      if (sound && count < 0) owing.push_back(change.row);
    }
  }

  void undo_share(std::uint32_t place, double share) const {
    for (const Amount& entry : stoichiometry.by_place[place]) {
      const double firings = stoichiometry.whole ? std::floor(share * state[entry.row]) : share * state[entry.row];
      if (taken(entry) > 0 && firings != 0) undo(entry.row, firings);
    }
  }

  // One firing, chosen by the tokens that it took.
  void undo_one(std::uint32_t place, double uniform) const {
    double point = uniform * drain(place);
    Row chosen = 0;
    for (const Amount& entry : stoichiometry.by_place[place]) {
      if (point >= 0 && taken(entry) > 0) chosen = entry.row;
      point -= taken(entry);
    }
    undo(chosen, 1);
  }
};

}  // namespace

void reduce_firings(const Stoichiometry& stoichiometry, std::uint32_t first, State state, Variates& variates,
                    std::vector<std::uint32_t>& owing) {
  const Reduction reduction{stoichiometry, state, owing};
  owing.assign(1, first);
  for (std::size_t turn = 0; turn < owing.size(); ++turn) {
    const std::uint32_t place = owing[turn];
    double& count = state[stoichiometry.places[place]];
    if (stoichiometry.may_owe[place]) continue;
    if (count < 0 && count > -negligible_debt) count = 0;
    if (count >= 0) continue;
    reduction.undo_share(place, turn < most_turns ? std::min(1.0, -count / reduction.drain(place)) : 1);
    while (stoichiometry.whole && count < 0) reduction.undo_one(place, variates.uniform());
    // Real firings have been reduced to leave exactly 0, but for rounding.
    if (!stoichiometry.whole && (count < 0 || turn < most_turns)) count = 0;
  }
}

}  // namespace clockrace
