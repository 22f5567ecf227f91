// What a reader of the estimates must be told, in words.
#pragma once

#include <clockrace/io/report/intervals.hpp>
#include <clockrace/io/report/selection.hpp>

#include <set>

namespace clockrace {

// A few words for each row, and afterwards a sentence for each kind of thing that the rows have said.
class Notes {
 public:
  // Empty if there is nothing to say.
  std::string add(const Quantity& quantity, const Estimate& estimate);
  std::vector<std::string> sentences() const;

 private:
  std::set<Doubt> doubts_;
  bool has_sampled_only_ = false;
  std::map<std::string, std::uint64_t> most_undefined_;  // by quantity
};

std::string undefined_sentence(const std::string& name, std::uint64_t most_replicates);

std::string failures_sentence(std::uint64_t failed);

// How many of the selected scenarios' replicates meet the condition.
std::string condition_sentence(ResultReader& reader, const ResultSelection& selection, std::uint64_t kept);

// Empty unless the weights are degenerate.
std::string degeneracy_sentence(double effective_size, std::uint64_t replicates);

// Of a run with a proposal: the least effective sample size among the scenarios, and whether that is too few.
std::string weights_sentence(ResultReader& reader, const Positions& scenarios);

// Empty unless some of the scenarios have a fit that has not converged.
std::string convergence_sentence(ResultReader& reader, const Positions& scenarios);

// Of a run with splitting: for each of the first few scenarios, how many copies reached each level.
std::vector<std::string> level_sentences(ResultReader& reader, const Positions& scenarios);

}  // namespace clockrace
