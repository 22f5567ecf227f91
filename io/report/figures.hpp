// The figures of a result. One with nothing to show has no panels.
#pragma once

#include <clockrace/io/report/chart.hpp>
#include <clockrace/io/report/estimates.hpp>
#include <clockrace/io/report/notes.hpp>

namespace clockrace {

// A quantity, and those of its elements that get a panel.
struct Subject {
  Quantity quantity;
  std::vector<std::uint64_t> elements;

  std::vector<std::uint64_t> cells(std::span<const std::uint64_t> times) const;
};

// What the figures share. A page has room for only so many panels, scenarios and times.
struct Scene {
  Scene(ResultReader& result, const SelectionText& text);

  // The estimator's, which it takes note of.
  Estimates estimate(const Quantity& quantity, std::uint64_t scenario, Cells cells, std::span<const double> levels);

  // What must be said of the estimates so far.
  std::vector<std::string> remarks();

  // Such as "beta = 0.1, gamma = 2".
  std::string scenario_name(std::uint64_t scenario) const;
  // A line for each scenario shown, if there are several.
  std::vector<std::pair<Style, std::string>> scenario_legend() const;

  bool is_fitted(const Quantity& quantity) const;
  // Of the scenarios shown, the positions of those whose fit no earlier one has.
  std::vector<std::size_t> distinct_fits() const;

  // At the last selected time.
  std::vector<std::uint64_t> final_cells(const Subject& subject) const;
  std::string final_label(const Quantity& quantity) const;

  ResultReader& reader;
  ResultSelection selection;
  Estimator estimator;
  Notes notes;
  std::vector<Subject> subjects;
  std::vector<std::uint64_t> scenarios, times;
  std::uint64_t failed = 0;
  std::vector<std::string> omissions;  // what was selected but is not shown
};

Figure data_figure(Scene& scene);
Figure posteriors_figure(Scene& scene);
Figure pairs_figure(Scene& scene);
Figure paths_figure(Scene& scene);
Figure histograms_figure(Scene& scene);
Figure tallies_figure(Scene& scene);
Figure sweep_figure(Scene& scene);

// One page that needs no other file, with these figures, a table of final values and how the run was made.
std::string html_report(Scene& scene);

}  // namespace clockrace
