#include <clockrace/io/model/read_model.hpp>
#include <clockrace/io/result/fit_study.hpp>

using namespace clockrace;

const char* const calls = R"toml(parameters.rate.draw = "gamma(shape=2, rate=0.2)"
places.Calls = 0
transitions.call = { reaction = "-> Calls", rate = "rate" }
observations.logged = "binomial(n=change(Calls), p=0.5)"
data.file = "log.csv"
run = { until = 5, replicates = 1000 })toml";

int main() {
  const DataModel model(read_model(ModelFiles{"m.toml", {{"m.toml", calls}, {"log.csv", "time,logged\n1,3\n2,6\n"}}}));
  const LikelihoodEstimate evidence = model.log_likelihood({.seed = 1})[0];

  FittedModel posterior(model, {});
  const RunReport report = fit_study(posterior, {.seed = 1});
  const double mean = posterior.summaries()[0].parameters[0].estimate;
  return evidence.se < 0.1 && report.tally.paths == 1000 && mean > 8.7 && mean < 9.7 ? 0 : 1;
}
