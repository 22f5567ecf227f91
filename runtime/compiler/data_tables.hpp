// Reads the files of [data].
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// Fills Net::data, and the data of the net's observations, whose elements are the domains.
void read_data(Compilation& c, const std::vector<Domain>& domains);

// The rows' times, and further ones at their median gap, up to the horizon.
std::vector<double> rows_until(const DataRows& rows, double until);

// Adds the arrays of the result's group /data.
void store_data(Net& net);

}  // namespace clockrace
