#include <clockrace/io/report/key_columns.hpp>
#include <clockrace/io/report/tables.hpp>
#include <clockrace/io/report/tally_values.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

std::vector<Quantity> tallies_of(const ResultReader& reader, const ResultSelection& selection, bool named) {
  std::vector<Quantity> tallies;
  for (const Quantity& quantity : selection.quantities()) {
    if (quantity.kind == Quantity::Kind::tally)
      tallies.push_back(quantity);
    else if (named)
      throw InputError({reader.file()}, fmt::format("'{}' is not a tally", quantity.name));
  }
  if (tallies.empty()) throw InputError({reader.file()}, "it holds no histograms, as its model has no [tallies]");
  return tallies;
}

}  // namespace

void export_histograms(ResultReader& reader, const SelectionText& text, RowFormat format, std::FILE* out) {
  if (!text.replicates.empty() || !text.where.empty())
    throw InputError({text.where.empty() ? "--replicate" : "--where"},
                     "a histogram is of all of a scenario's replicates");
  const ResultSelection selection(reader, text);
  const std::vector<Quantity> tallies = tallies_of(reader, selection, !text.names.empty());
  std::vector<RowWriter::Heading> headings{{"name"}};
  ScenarioColumns scenario_columns(reader, headings);
  const CellColumns cell_columns(reader, selection, tallies, headings, CellColumns::Time::left_out);
  headings.insert(headings.end(), {{"value"}, {"count"}});

  RowWriter writer(out, format, headings);
  const auto write_bins = [&](const Quantity& tally, std::uint64_t scenario, std::uint64_t element) {
    const TallyHistogram histogram = read_histogram(reader, tally, scenario, element);
    for (std::size_t bin = 0; bin < histogram.values.size(); ++bin) {
      writer.text(tally.name);
      scenario_columns.write(writer, scenario);
      cell_columns.write(writer, tally, element);
      writer.number(histogram.values[bin]);
      writer.number(histogram.counts[bin]);
    }
  };
  for (const Quantity& tally : tallies)
    for (const std::uint64_t scenario : selection.scenarios.list())
      for (const std::uint64_t element : selection.elements(tally)) write_bins(tally, scenario, element);
  writer.finish();
}

}  // namespace clockrace
