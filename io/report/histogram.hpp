// Histograms of the cells of samples, as series of panels.
#pragma once

#include <clockrace/io/report/chart.hpp>
#include <clockrace/io/report/sample.hpp>

namespace clockrace {

// Equal bins from `least` to `greatest`. If the values are a whole number of steps apart, as counts and their ratios to
// one total are, each bin holds as many of those.
struct Bins {
  Bins(double least, double greatest, std::optional<double> step, std::uint64_t values);

  std::size_t of(double value) const;
  double edge(std::size_t k) const { return first + static_cast<double>(k) * width; }

  double first = 0, width = 1;
  std::size_t count = 0;
  std::optional<double> only_value;
};

// For each cell, bins that hold all the samples.
std::vector<Bins> common_bins(const std::vector<Sample>& samples);

// The steps of a histogram with these heights.
ChartSeries outline_of(const Bins& bins, const std::vector<double>& heights, Style style);

// Gives the panel of each cell the sample's shares in its bins.
void add_histograms(const Sample& sample, const std::vector<Bins>& bins, std::string_view colour, bool filled,
                    std::span<Panel> panels);

}  // namespace clockrace
