// The sizes past which a model is refused. docs/models.md states them.
#pragma once

#include <cstddef>

namespace clockrace::limits {

constexpr std::size_t nesting = 200;            // brackets within one expression
constexpr std::size_t definition_depth = 2000;  // brackets and names that lead to further names
constexpr std::size_t rows = 100'000'000;       // of one set, family, table or sum, before `where`
constexpr std::size_t total_rows = 1'000'000'000;
constexpr std::size_t operations_in_time = 20'000'000;  // in all the formulas that use t
constexpr std::size_t sample_times = 10'000'000;
constexpr std::size_t scenarios = 100'000'000;
constexpr std::size_t levels = 2000;               // of splitting
constexpr std::size_t particles = 10'000'000'000;  // in all the filters of a likelihood
constexpr std::size_t filters = 1'000'000;
constexpr std::size_t fitted_draws = 500;  // of the parameters of a fit
constexpr std::size_t maximised_draws = 60;
constexpr std::size_t fitted_replicates = 10'000'000;  // in each scenario
constexpr std::size_t chains = 4096;
constexpr double paths = 1e15;  // scenarios times replicates

}  // namespace clockrace::limits
