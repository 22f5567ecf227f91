#include <clockrace/io/model/model_source.hpp>

#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fuzz::try_to_compile(data, size, [](const std::string& text) {
    clockrace::ModelDescription model = clockrace::read_bionetgen({"model.net", text}, {});
    model.run.until = "1";
    return model;
  });
}
