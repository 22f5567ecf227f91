// The figures of a result. One with nothing to show has no panels.
#pragma once

#include <clockrace/io/report/chart.hpp>
#include <clockrace/io/report/estimates.hpp>
#include <clockrace/io/report/notes.hpp>
#include <clockrace/io/report/sobol_indices.hpp>

namespace clockrace {

// A quantity, and those of its elements that get a panel.
struct Subject {
  Quantity quantity;
  std::vector<std::uint64_t> elements;
  std::vector<SobolIndex> indices;  // of its final cells, if the scene has any

  std::vector<std::uint64_t> cells(std::span<const std::uint64_t> times) const;
};

// What the figures share. A page has room for only so many panels, scenarios and times.
struct Scene {
  Scene(ResultReader& result, const SelectionText& text);

  // The estimator's, which it takes note of.
  Estimates estimate(const Quantity& quantity, std::uint64_t scenario, Cells cells, std::span<const double> levels);

  // What must be said of the estimates so far.
  std::vector<std::string> remarks();
  // Those, with the cautions that open a report, and what has been left out.
  std::vector<std::string> notices();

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

  // Unless quantities were named, replaces the panels that have a constant by a sentence.
  void leave_out_constants(Figure& figure) const;

  ResultReader& reader;
  ResultSelection selection;
  Estimator estimator;
  Notes notes;
  std::vector<Subject> subjects;
  std::vector<std::uint64_t> scenarios, times;
  ReplicateCounts counts;
  bool has_names, has_indices;
  std::string condition;               // how many replicates meet it, if there is one
  std::vector<std::string> omissions;  // what was selected but is not shown
};

Figure data_figure(Scene& scene);
Figure posteriors_figure(Scene& scene);
Figure pairs_figure(Scene& scene);
Figure paths_figure(Scene& scene);
Figure outcomes_figure(Scene& scene);
Figure final_values_figure(Scene& scene);
Figure indices_figure(Scene& scene);
Figure tallies_figure(Scene& scene);
Figure sweep_figure(Scene& scene);

// The figure of this name, or with none the first that has something to show. Throws InputError.
std::string svg_figure(Scene& scene, const std::string& name);

// One page that needs no other file: the estimates, these figures, and how the run was made.
std::string html_report(Scene& scene);

}  // namespace clockrace
