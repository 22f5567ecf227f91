// Reads and changes the values in saved replicates, by name.
#pragma once

#include <clockrace/components/replicate_state.hpp>
#include <clockrace/systems/variates.hpp>

#include <span>

namespace clockrace {

// Its position in Net::recorded. Throws InputError if there is none.
std::size_t find_recorded(const Net& net, const std::string& name);
// The place or parameter that has slots under this name, or null.
const Block* find_stored(const Net& net, const std::string& name);

// [replicate, element].
std::vector<double> read_values(const Net& net, std::size_t variable, std::span<const ReplicateState> replicates);

// The values as they would be stored. Throws InputError if any is invalid, or if there are too few or too many.
std::vector<double> checked_values(const Net& net, const Block& block, std::span<const double> given,
                                   std::size_t replicates);
// Of checked values. A place that gains tokens gets new ones, and those that it loses are chosen at random.
void write_values(const Net& net, const Block& block, std::span<const double> values,
                  std::span<ReplicateState> replicates, Variates& variates);

// Makes `before` what the change(x) of each replicate of `after` is measured from.
void measure_changes_from(const Net& net, std::span<const ReplicateState> before, std::span<ReplicateState> after);

// Lays the replicates' slots out for another net, which was lowered from the same model with more names to set.
void move_slots(const Net& from, const Net& to, std::span<ReplicateState> replicates);

}  // namespace clockrace
