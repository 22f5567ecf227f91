// How well chains have mixed, by the rank-normalised split diagnostics of Vehtari, Gelman, Simpson, Carpenter and
// Bürkner (2021).
#pragma once

#include <span>

namespace clockrace {

struct Mixing {
  double effective_size = 0;  // how many independent draws they are worth, and at most their number
  double r_hat = 1;           // the greater of that of their location and that of their scale
};

// The draws are by chain, and each has at least 8.
Mixing mixing_of(std::span<const double> draws, std::size_t chains);

}  // namespace clockrace
