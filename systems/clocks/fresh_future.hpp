// Saving a clock without its draw, and drawing it again given what is known of it.
#pragma once

#include <clockrace/components/replicate_state.hpp>
#include <clockrace/systems/clocks/clock_update.hpp>

namespace clockrace {

// `greatest_age` is the most that it had before it was last rewound. Its duration is kept only if it has reached that,
// at an atom.
SavedClock saved_clock(SavedClock::Activity activity, const Clock& clock, double now, double greatest_age = 0);

// A running clock of the saved age. It shares no draw with the one that was saved.
Clock revive(const SavedClock& saved, const Law& law, Pace pace, double now, Variates& variates);

// Takes the tokens of a place down to `count`, with their clocks. Those that go are chosen at random.
void remove_saved_tokens(const Net& net, ReplicateState& replicate, std::uint32_t place, double count,
                         Variates& variates);

}  // namespace clockrace
