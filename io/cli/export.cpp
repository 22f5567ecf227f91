#include <clockrace/io/cli/result_options.hpp>
#include <clockrace/io/report/tables.hpp>

namespace clockrace::cli {
namespace {

constexpr const char* examples = R"(Examples:
  clockrace export sir.h5 I --replicate 0..9 -o paths.csv
  clockrace export sir.h5 --outcomes
  clockrace export one.h5 --events recover --time 0..50)";

int export_rows(const Arguments& arguments) {
  if (arguments.has("outcomes") + arguments.has("events") + arguments.has("histograms") > 1)
    throw InputError("give only one of --outcomes, --events and --histograms");
  const auto write = arguments.has("outcomes")     ? export_outcomes
                     : arguments.has("events")     ? export_events
                     : arguments.has("histograms") ? export_histograms
                                                   : export_paths;
  const RowFormat format = format_of(arguments, RowFormat::csv);
  ResultReader reader(arguments.text("RESULT"));
  write_output(arguments, [&](std::FILE* out) { write(reader, selection_of(arguments), format, out); });
  return 0;
}

Command describe() {
  return {"export", "Paths, outcomes, events or histograms as tidy CSV", examples,
          with_selection_options(with_table_options(
              {{"--replicate", "REPLICATES", "Their numbers, as in 0,3..5", Option::Takes::several},
               flag("--outcomes", "A row for each replicate, with its outcomes, drawn parameters and tallies"),
               flag("--events", "A row for each logged event; NAME then selects transitions"),
               flag("--histograms", "A row for each bin of a tally")},
              "csv")),
          export_rows};
}

const Registration registration(describe);

}  // namespace
}  // namespace clockrace::cli
