// Models with [data], given as text.
#pragma once

#include <clockrace/runtime/data_model.hpp>

#include "model_runs.hpp"

namespace model_runs {

// The model gets `[data] file = "d.csv"`, and then any `more` keys of that table.
inline ModelDescription with_data(const std::string& toml, const std::string& csv, const std::string& more = "") {
  return read_model(ModelFiles{"m.toml", {{"m.toml", toml + "\n[data]\nfile = 'd.csv'\n" + more}, {"d.csv", csv}}});
}

inline LikelihoodEstimate filtered(const ModelDescription& model, std::uint64_t particles = 0, std::uint64_t seed = 1) {
  return DataModel(model).log_likelihood({.seed = seed, .particles = particles})[0];
}

}  // namespace model_runs
