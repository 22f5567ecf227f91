// What the commands that simulate have in common.
#pragma once

#include <clockrace/io/cli/command.hpp>
#include <clockrace/io/cli/console.hpp>
#include <clockrace/io/cluster/messenger.hpp>

namespace clockrace::cli {

// --threads and --instruction-set.
std::vector<Option> processor_options();
// Chooses that instruction set. Returns the threads, or 0 for the default.
unsigned use_processor_options(const Arguments& arguments);

// Those of a command that writes a result, with its `own` after the output.
std::vector<Option> study_options(const std::vector<Option>& own);

// Takes a study from the arguments to its file.
class StudyCommand {
 public:
  // Reads the model.
  explicit StudyCommand(const Arguments& arguments);

  template <class Compile>
  auto compile(Compile compile) {
    return console.during("Compiling the model", [&] { return compile(given_.description); });
  }

  // Joins any other ranks, and calls `study` with the options. Says how it ended.
  RunReport run(const std::vector<std::string>& warnings, const std::function<RunReport()>& study);
  int status() const { return status_; }

  // The outcomes, and the means at the horizon.
  void say_headlines(ResultLayout layout, const RunReport& report);

  RunOptions options;
  Console console;

 private:
  const Arguments& arguments_;
  GivenModel given_;
  std::unique_ptr<Messenger> messenger_;
  int status_ = 0;
};

}  // namespace clockrace::cli
