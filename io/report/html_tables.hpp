// The tables of a report, each with its heading. One with nothing to show is empty.
#pragma once

#include <clockrace/io/report/figures.hpp>

namespace clockrace {

struct EstimateTable {
  std::string html;
  std::size_t rows = 0;
};

// Of the subjects that answer the study's questions, or of the rest.
EstimateTable estimate_table(Scene& scene, bool of_answers);
std::string fit_section(Scene& scene);
// It goes under the figure, and has no heading.
std::string indices_table(Scene& scene);

}  // namespace clockrace
