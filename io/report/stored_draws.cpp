// A result's drawn parameters, as a table of draws for another run.
#include <clockrace/io/model/model_source.hpp>
#include <clockrace/io/report/fit_table.hpp>
#include <clockrace/io/report/selection.hpp>

#include <fmt/format.h>

namespace clockrace {

std::string draws_as_csv(const std::filesystem::path& result) {
  ResultReader reader(result);
  const ResultContents& contents = reader.contents();
  if (contents.drawn.empty()) throw InputError({reader.file()}, "it holds no drawn or fitted parameters");
  if (contents.fit.empty() ? contents.scenarios > 1 : fitted_scenarios(reader).size() > 1)
    throw InputError(
        {reader.file()},
        "its scenarios have draws of their own; save those of one with 'clockrace export --outcomes --scenario'");
  const ResultSelection selection(reader, {});
  std::string text = "\"\"";
  std::vector<std::vector<double>> arrays;
  for (const std::string& name : contents.drawn) {
    const Quantity parameter = selection.quantity(name);
    for (std::uint64_t k = 0; k < parameter.elements; ++k)
      text += fmt::format(",\"{}\"", selection.title(parameter, k));
    arrays.push_back(reader.read(name, {0, contents.replicates * parameter.elements}));
  }
  for (std::uint64_t row = 0; row < contents.replicates; ++row) {
    text += fmt::format("\n{}", row);
    for (const std::vector<double>& values : arrays) {
      const std::size_t elements = values.size() / contents.replicates;
      for (std::size_t k = 0; k < elements; ++k) text += fmt::format(",{}", values[row * elements + k]);
    }
  }
  return text + "\n";
}

}  // namespace clockrace
