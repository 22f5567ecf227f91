// Laws that carry a phase from one firing to the next. A phase is phase_size(law) doubles in the caller's column: the
// entry vector of the next gap. Evaluated as a plain law, such a law is that of its first gap.
#pragma once

#include <clockrace/systems/laws/law.hpp>

namespace clockrace {

// 0 for a renewal law.
std::size_t phase_size(const Law& law);
// The highest mark: 1 unless there is a D2.
int mark_count(const Law& law);

void start_phase(const Law& law, std::span<double> phase);

// The law of the next gap, which can be aged and scored like any other. It keeps its own copy of the phase.
Law gap_law(const Law& law, std::span<const double> phase);

// Draws the mark (from 1) of an arrival after `gap`, and conditions the phase on both. The phase then depends only on
// the gaps and marks so far, so the gap laws' densities multiply to the likelihood of the arrivals.
int arrive(const Law& law, std::span<double> phase, double gap, Variates& variates);

// The same for a known mark; returns the log of its probability given the gap. The mark 0 stands for any.
double observe_arrival(const Law& law, std::span<double> phase, double gap, int mark);

// The next gaps, any number of them, and their marks unless `marks` is empty.
void draw_gaps(const Law& law, std::span<double> phase, Variates& variates, std::span<double> gaps,
               std::span<int> marks);

}  // namespace clockrace
