// The passes of one leap over a lane table. A lane's results depend on that lane alone, and not on the width.
#pragma once

#include <clockrace/components/leap_columns.hpp>
#include <clockrace/systems/lanes/lane_table.hpp>

namespace clockrace {

// Each replaces the means by draws, and steps the generators in the four rows from `stream` once. A mean that is not
// positive gives 0.
// Exact at every mean up to 2^53.
void draw_poissons(FiringRows means, Row stream, LaneTable& table);
// The variance is the mean too, but the standard deviation is at most (room + mean) / 4. Noise that reached past 0
// would have to be taken back, on one side only, and that would raise the mean of a small count.
void draw_gaussians(FiringRows means, Row stream, LaneTable& table);

// The same for rows of trials, each with its chance. Exact for every whole n up to 2^53, and every p. Any other n is
// rounded down or, if out of range, gives 0; so does a chance that is not positive.
void draw_binomials(FiringRows trials, Row stream, LaneTable& table);

// Adds up the rows, into the row `total`.
void add_up(FiringRows rows, Row total, LaneTable& table);

// The mean firings that raise and lower some places.
struct DriftScreen {
  std::vector<Row> places;
  AmountLines gains, losses;  // the amounts of losses are negative
  double share = 0, variances = 0;
};

// Raises the row `excess` to the most that change^2 - (share * count)^2 - variances * (gain + loss) is for any place.
void screen_drift(const DriftScreen& screen, Row excess, LaneTable& table);

// Adds the firings' changes to the places, and lists those that end below 0 or above `most`.
void post(const Stoichiometry& stoichiometry, double most, LaneTable& table, std::vector<Overdraft>& overdrafts);

}  // namespace clockrace
