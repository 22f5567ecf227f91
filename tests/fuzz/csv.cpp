#include <clockrace/io/model/csv.hpp>

#include "fuzz.hpp"

// The first character says what the table is for.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return size == 0 ? 0 : fuzz::try_to_compile(data + 1, size - 1, [&](const std::string& text) {
    const auto table = std::make_shared<const clockrace::Table>(clockrace::read_csv("table.csv", text));
    clockrace::ModelDescription model = fuzz::model_with_names();
    model.transitions[0].rate = "r(t)";
    switch (data[0]) {
      case 'e':
        model.sets.push_back({.name = "e", .of = {"s", "s"}, .table = table, .symmetric = true});
        model.observables[0].value = "sum(A * x for (i, j, x) in e)";
        break;
      case 'r': model.series[0] = {.name = "r", .table = table}; break;
      case 'w': model.sweep = {.table = table}; break;
      default: model.places[2].table = table;
    }
    return model;
  });
}
