// Small models whose tokens have attributes.
#pragma once

#include "examples.hpp"

namespace model_runs {

// A job has a `size` and a `class`, and the places Q, R and S hold jobs. `keys` are more of Q's.
inline std::string jobs(const std::string& transitions, const std::string& keys = "initial = 0",
                        const std::string& size = "id") {
  return net("Q = { holds = 'job', " + keys + " }, R = { holds = 'job' }, S = { holds = 'job' }, Up = 1, W = 0",
             transitions,
             "tokens.job = { size = '" + size + "', class = '1 + mod(id, 2)' }\n" +
                 "sets.classes = ['low', 'high']\n"
                 "parameters = { k = 1, left = 0, mean = { for = 'c in classes', value = [2, 5] } }\n"
                 "observables.last_left = 'left'\n"
                 "run = { until = 30, every = 10 }");
}

// An action that appends the job's id to the digits of W, and notes the time.
inline const std::string note_job = "do = ['W = 10 * W + job.id', 'left = t']";

}  // namespace model_runs
