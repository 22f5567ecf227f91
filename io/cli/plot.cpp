#include <clockrace/io/cli/result_options.hpp>
#include <clockrace/io/model/files.hpp>
#include <clockrace/io/report/figures.hpp>

#include <fmt/format.h>

namespace clockrace::cli {
namespace {

constexpr const char* examples = R"(Examples:
  clockrace plot sir.h5 -o sir.html
  clockrace plot sir.h5 I -o infected.svg
  clockrace plot sweep.h5 R --figure sweep -o final_size.svg)";

constexpr std::pair<std::string_view, Figure (*)(Scene&)> figures[] = {
    {"data", data_figure}, {"paths", paths_figure}, {"posterior", posteriors_figure}, {"pairs", pairs_figure}, {"sweep", sweep_figure}, {"final", histograms_figure}, {"tallies", tallies_figure}};

// With no name, the first that has something to show.
std::string svg_figure(Scene& scene, const std::string& wanted) {
  for (const auto& [name, draw] : figures) {
    if (!wanted.empty() && wanted != name) continue;
    if (const Figure figure = draw(scene); !figure.panels.empty()) return to_svg(figure);
  }
  throw InputError({scene.reader.file()}, fmt::format("the selection has nothing for {}; try an HTML report",
                                                      wanted.empty() ? "a figure" : "the figure '" + wanted + "'"));
}

int plot(const Arguments& arguments) {
  const std::filesystem::path output = arguments.text("output");
  const std::string ending = lower_case_extension(output);
  const bool svg = ending == ".svg";
  const std::string wanted = arguments.text("figure");
  if (!svg && ending != ".html" && ending != ".htm")
    throw InputError({"--output"}, "the file's name must end in .html or .svg");
  if (!wanted.empty() && !svg) throw InputError({"--figure"}, "it is for an SVG; a report has every figure");
  if (!wanted.empty() &&
      std::none_of(std::begin(figures), std::end(figures), [&](const auto& f) { return f.first == wanted; }))
    throw InputError({"--figure"}, fmt::format("'{}' is not one of data, paths, posterior, pairs, final, tallies and sweep", wanted));
  ResultReader reader(arguments.text("RESULT"));
  Scene scene(reader, selection_of(arguments));
  write_output(arguments, [&](std::FILE* out) {
    const std::string text = svg ? svg_figure(scene, wanted) : html_report(scene);
    std::fwrite(text.data(), 1, text.size(), out);
  });
  if (scene.failed > 0)
    print_notice(fmt::format("{} failed replicates are left out, which may bias the rest", scene.failed));
  for (const std::string& remark : scene.remarks()) print_notice(remark);
  for (const std::string& omission : scene.omissions) print_notice(omission);
  print_notice("wrote " + output.string());
  return 0;
}

Command describe() {
  return {"plot", "A figure as SVG, or a report as one HTML file", examples,
          with_selection_options({required({"-o,--output", "FILE", "Its name ends in .html or .svg"}),
                                  {"--figure", "FIGURE", "For an SVG: data, paths, posterior, pairs, sweep, final or tallies; by default the first that there is"},
                                  flag("--force", "Replace FILE")}),
          plot};
}

const Registration registration(describe);

}  // namespace
}  // namespace clockrace::cli
