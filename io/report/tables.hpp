// The tables of `clockrace summary` and `clockrace export`. docs/analysis.md defines their columns.
#pragma once

#include <clockrace/io/report/row_writer.hpp>
#include <clockrace/io/report/selection.hpp>

#include <functional>

namespace clockrace {

using Notice = std::function<void(const std::string&)>;

struct SummaryOptions {
  SelectionText selection;
  RowFormat format = RowFormat::table;
  std::vector<double> levels{0.025, 0.5, 0.975};
  std::string versus;  // a scenario, selected as others are
};

// Each throws InputError before it writes anything, unless the file proves damaged further on.
void write_summary(ResultReader& reader, const SummaryOptions& options, std::FILE* out, const Notice& notice);
void export_paths(ResultReader& reader, const SelectionText& selection, RowFormat format, std::FILE* out);
void export_outcomes(ResultReader& reader, const SelectionText& selection, RowFormat format, std::FILE* out);
void export_histograms(ResultReader& reader, const SelectionText& selection, RowFormat format, std::FILE* out);
void export_events(ResultReader& reader, const SelectionText& selection, RowFormat format, std::FILE* out);

}  // namespace clockrace
