#include <clockrace/io/cli/result_options.hpp>
#include <clockrace/io/report/tables.hpp>

namespace clockrace::cli {
namespace {

constexpr const char* examples = R"(Examples:
  clockrace export sir.h5 I --replicate 0..9 -o paths.csv
  clockrace export sir.h5 --outcomes
  clockrace export one.h5 --events recover --time 0..50)";

int export_rows(const Arguments& arguments) {
  if (arguments.has("outcomes") && arguments.has("events")) throw InputError("give --outcomes or --events, not both");
  const auto write = arguments.has("outcomes") ? export_outcomes
                     : arguments.has("events") ? export_events
                                               : export_paths;
  const RowFormat format = format_of(arguments, RowFormat::csv);
  ResultReader reader(arguments.text("RESULT"));
  write_output(arguments, [&](std::FILE* out) { write(reader, selection_of(arguments), format, out); });
  return 0;
}

Command describe() {
  return {"export", "Paths, outcomes or events as tidy CSV", examples,
          with_selection_options(with_table_options(
              {{"--replicate", "REPLICATES", "Their numbers, as in 0,3..5", Option::Takes::several},
               flag("--outcomes", "A row for each replicate, with its outcomes and drawn parameters"),
               flag("--events", "A row for each logged event; NAME then selects transitions")},
              "csv")),
          export_rows};
}

const Registration registration(describe);

}  // namespace
}  // namespace clockrace::cli
