#include <clockrace/io/report/figures.hpp>

#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

namespace clockrace {

std::string svg_figure(Scene& scene, const std::string& name) {
  constexpr std::pair<std::string_view, Figure (*)(Scene&)> figures[]{
      {"indices", indices_figure},      {"data", data_figure},          {"paths", paths_figure},
      {"posterior", posteriors_figure}, {"pairs", pairs_figure},        {"sweep", sweep_figure},
      {"outcomes", outcomes_figure},    {"final", final_values_figure}, {"tallies", tallies_figure}};
  std::vector<std::string> names;
  for (const auto& [own, draw] : figures) {
    names.emplace_back(own);
    if (!name.empty() && name != own) continue;
    if (const Figure figure = draw(scene); !figure.panels.empty()) return to_svg(figure);
  }
  if (!name.empty() && std::ranges::count(names, name) == 0)
    throw InputError({"--figure"}, fmt::format("'{}' is not one of the figures{}", name, choices(name, names)));
  throw InputError({scene.reader.file()}, fmt::format("the selection has nothing for {}; try an HTML report",
                                                      name.empty() ? "a figure" : "the figure '" + name + "'"));
}

}  // namespace clockrace
