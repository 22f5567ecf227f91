// What a result file says of its fit.
#pragma once

#include <clockrace/io/result/reader.hpp>
#include <clockrace/runtime/fit/fit_summary.hpp>

namespace clockrace {

inline bool is_maximum(const ResultContents& contents) { return contents.fit.starts_with("maximum"); }

// Of a scenario's fit. It has no failures, and its shortfall gives only the figures that are stored.
FitSummary read_fit(ResultReader& reader, std::uint64_t scenario);

// The first scenario of each fit.
std::vector<std::uint64_t> fitted_scenarios(ResultReader& reader);

// One sentence on the chains, or on the maximum.
std::string describe_fit(const FitSummary& fit, bool maximum);

// Headings, and then a row for each parameter.
std::vector<std::vector<std::string>> fit_table(const FitSummary& fit, bool maximum);

}  // namespace clockrace
