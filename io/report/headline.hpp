#pragma once

#include <clockrace/io/report/intervals.hpp>
#include <clockrace/io/result/run_study.hpp>

namespace clockrace {

// A variable, or the total of its elements, at the last sample time of the first scenario.
struct Headline {
  std::string name;
  std::size_t elements = 1;
  double mean = 0;
  std::optional<double> sd;  // absent with one replicate, and for a total
  // In place of a total, for elements that need not add up: their least and greatest means.
  std::optional<std::pair<double, double>> range;
};

// An outcome or a tally in the first scenario.
struct Answer {
  std::string name;
  Estimate estimate;
};

// Up to `most` of them, and how many elements there are in all.
std::pair<std::vector<Answer>, std::size_t> read_answers(const ResultLayout& layout, const RunOptions& options,
                                                         std::size_t most);

// Up to `most` of them, from the finished result of a run with these options.
std::vector<Headline> read_headlines(const ResultLayout& layout, const RunOptions& options, std::size_t most);

// Sentences on what those leave out, and on the first scenario's weights or levels.
std::vector<std::string> headline_notes(const ResultLayout& layout, const RunOptions& options, std::size_t most);

// How many of the sampled variables are the model's own. They come before the partial derivatives.
std::size_t own_variables(const ResultLayout& layout);

}  // namespace clockrace
