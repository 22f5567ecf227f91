#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fuzz::try_to_compile(data, size, [&](const std::string& text) {
    clockrace::ModelDescription model = fuzz::model_with_names();
    clockrace::TransitionDescription& go = model.transitions[0];
    go.reaction = text;
    size % 3 == 0 ? go.delay = "gamma(shape=2, scale=1)" : go.rate = "1";
    if (size % 2 == 0) model.run.method = "rssa";
    return model;
  });
}
