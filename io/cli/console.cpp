#include <clockrace/io/cli/console.hpp>

#include <clockrace/io/cluster/periodic.hpp>
#include <clockrace/io/cluster/work_folder.hpp>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

namespace clockrace::cli {
namespace {

constexpr double bar_seconds = 0.2, first_line_seconds = 10, longest_line_seconds = 600;

constexpr std::pair<int, const char*> stop_signals[] = {
    {SIGTERM, "SIGTERM"}, {SIGINT, "SIGINT"}, {SIGHUP, "SIGHUP"}, {SIGUSR1, "SIGUSR1"}};

std::atomic<bool> cancelled = false;
std::atomic<int> caught = 0;

void handle_signals(void (*handler)(int)) {
  for (const auto& [number, name] : stop_signals) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    if (number == SIGHUP && action.sa_handler == SIG_IGN) continue;  // under nohup
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(SA_RESTART | (number == SIGINT ? SA_RESETHAND : 0));
    sigaction(number, &action, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);
}

const char* name_of(int signal) {
  for (const auto& [number, name] : stop_signals)
    if (number == signal) return name;
  return "a signal to another rank";
}

// It calls only what a signal handler may.
void exit_at_once(int signal) {
  for (const char* text : {isatty(STDERR_FILENO) ? "\r\033[K" : "", "clockrace: stopped by ", name_of(signal),
                           " while loading the model.\n"})
    if (write(STDERR_FILENO, text, std::strlen(text)) < 0) break;
  _exit(1);
}

std::string format_seconds(double seconds) {
  if (seconds < 10) return fmt::format("{:.2f} s", seconds);
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 7200) return fmt::format("{:.0f} min", seconds / 60);
  return seconds < 172800 ? fmt::format("{:.1f} h", seconds / 3600) : fmt::format("{:.1f} days", seconds / 86400);
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void exit_on_signals() { handle_signals(exit_at_once); }

Console::Console(bool quiet) : quiet_(quiet), terminal_(isatty(STDERR_FILENO)) { begin_phase(); }

Watch Console::watch() {
  handle_signals([](int signal) {
    caught = signal;
    cancelled = true;
  });
  begin_phase();
  return {[this](const Progress& progress) { show(progress); },
          [this](const std::string& warning) { say("clockrace: " + warning); }, &cancelled};
}

std::string Console::stop_cause() { return name_of(caught); }

void Console::clear_bar() {
  if (std::exchange(bar_shown_, false)) std::fputs("\r\033[K", stderr);
}

void Console::say(const std::string& line) {
  clear_bar();
  std::fputs((line + "\n").c_str(), stderr);
}

void Console::begin_phase() {
  phase_started_ = Clock::now();
  next_show_ = terminal_ ? bar_seconds : first_line_seconds;
}

// The phase's age, if it is time to show its progress.
std::optional<double> Console::seconds_if_due() {
  const double seconds = std::chrono::duration<double>(Clock::now() - phase_started_).count();
  if (quiet_ || seconds < next_show_) return std::nullopt;
  next_show_ = seconds + (terminal_ ? bar_seconds : std::min(seconds, longest_line_seconds));
  return seconds;
}

std::jthread Console::start_ticker(std::string activity) {
  return repeat_every(std::chrono::milliseconds(100), [this, activity = std::move(activity)] {
    if (const std::optional<double> seconds = seconds_if_due())
      show_line(fmt::format("{}, {} so far", activity, format_seconds(*seconds)));
  });
}

void Console::show_line(const std::string& line) {
  if (!terminal_) return say(line);
  std::fputs(("\r" + line.substr(0, terminal_width() - 1) + "\033[K").c_str(), stderr);
  bar_shown_ = true;
}

void Console::show(const Progress& progress) {
  if (std::exchange(joining_, progress.joining) != progress.joining) begin_phase();
  if (std::exchange(fitting_, !progress.activity.empty()) != !progress.activity.empty()) begin_phase();
  const std::optional<double> seconds = seconds_if_due();
  if (seconds && fitting_) return show_line(fmt::format("{}; {} so far", progress.activity, format_seconds(*seconds)));
  if (!seconds || progress.total == 0) return;

  const double share = static_cast<double>(progress.done) / static_cast<double>(progress.total);
  std::string line = fmt::format("{:3}% {}{} of {}", static_cast<int>(100 * share), progress.joining ? "joined, " : "",
                                 with_commas(progress.done), counted(progress.total, "replicate"));
  if (const auto fresh = static_cast<double>(progress.done - progress.resumed); fresh > 0)
    line += fmt::format(", {} left",
                        format_seconds(*seconds * static_cast<double>(progress.total - progress.done) / fresh));
  if (!progress.long_path.empty()) return show_line(line + "; " + progress.long_path);
  if (!terminal_) return show_line(line);

  constexpr std::size_t bar_width = 20;
  show_line(fmt::format("[{:<{}}] {}", std::string(static_cast<std::size_t>(share * bar_width), '#'), bar_width, line));
}

int Console::conclude(const RunReport& report, const std::filesystem::path& output) {
  const Tally& tally = report.tally;
  if (report.end == RunReport::End::already_finished) {
    if (!quiet_) say(fmt::format("{} is already complete.", output.string()));
  } else if (!quiet_) {
    const std::string stopped = tally.stopped ? fmt::format(" ({} stopped early)", with_commas(tally.stopped)) : "";
    say(fmt::format("Wrote {} ({}) in {}: {}{}, {}, seed {}.", output.string(),
                    format_bytes(static_cast<double>(std::filesystem::file_size(output))),
                    format_seconds(std::chrono::duration<double>(Clock::now() - started_).count()),
                    counted(tally.paths, "replicate"), stopped, counted(tally.events, "event"), report.seed));
  }
  if (tally.failed == 0) return 0;
  say(fmt::format("clockrace: {} failed, which /outcome/status marks and the summaries leave out. The first: {}",
                  counted(tally.failed, "replicate"), tally.first_failure ? tally.first_failure->message : ""));
  return 1;
}

}  // namespace clockrace::cli
