#include "fuzz.hpp"

// The first character says where the rest stands.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return size == 0 ? 0 : fuzz::try_to_compile(data + 1, size - 1, [&](const std::string& text) {
    clockrace::ModelDescription model = fuzz::model_with_names();
    clockrace::TransitionDescription& go = model.transitions[0];
    (data[0] == 'd' ? go.delay : data[0] == 'a' ? go.at : go.hazard) = "1";
    switch (data[0]) {
      case 'a': go.at = text; break;
      case 'd': go.delay = text; break;
      case 'f': go.indices = text; break;
      case 'h': go.hazard = text; break;
      case 'i': model.places[2].initial = text; break;
      case 's': go.actions = {text}; break;
      case 'w': go.where = text; break;
      default: model.observables[0].value = text;
    }
    if (size % 2 == 0) model.run.method = "rssa";
    return model;
  });
}
