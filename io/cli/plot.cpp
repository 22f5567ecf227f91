#include <clockrace/io/cli/result_options.hpp>
#include <clockrace/io/model/files.hpp>
#include <clockrace/io/report/figures.hpp>

namespace clockrace::cli {
namespace {

constexpr const char* examples = R"(Examples:
  clockrace plot sir.h5 -o sir.html
  clockrace plot sir.h5 I -o infected.svg
  clockrace plot sweep.h5 R --figure sweep -o final_size.svg)";

int plot(const Arguments& arguments) {
  const std::filesystem::path output = arguments.text("output");
  const std::string ending = lower_case_extension(output);
  const bool svg = ending == ".svg";
  const std::string wanted = arguments.text("figure");
  if (!svg && ending != ".html" && ending != ".htm")
    throw InputError({"--output"}, "the file's name must end in .html or .svg");
  if (!wanted.empty() && !svg) throw InputError({"--figure"}, "it is for an SVG; a report has every figure");
  ResultReader reader(arguments.text("RESULT"));
  Scene scene(reader, selection_of(arguments));
  write_output(arguments, [&](std::FILE* out) {
    const std::string text = svg ? svg_figure(scene, wanted) : html_report(scene);
    std::fwrite(text.data(), 1, text.size(), out);
  });
  for (const std::string& notice : scene.notices()) print_notice(notice);
  print_notice("wrote " + output.string());
  return 0;
}

Command describe() {
  return {"plot", "A figure as SVG, or a report as one HTML file", examples,
          with_selection_options({required({"-o,--output", "FILE", "Its name ends in .html or .svg"}),
                                  {"--figure", "FIGURE",
                                   "For an SVG: indices, data, paths, posterior, pairs, sweep, outcomes, final or "
                                   "tallies; by default the first that there is"},
                                  flag("--force", "Replace FILE")}),
          plot};
}

const Registration registration(describe);

}  // namespace
}  // namespace clockrace::cli
