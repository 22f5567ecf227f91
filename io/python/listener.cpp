#include <clockrace/io/python/listener.hpp>

namespace clockrace::python {

void Listener::run(const std::string& activity, const std::function<void()>& work) {
  const std::function<void()> show_activity = [&] {
    if (!activity.empty() && has_line()) progress_.attr("show")(activity);
  };
  try {
    const py::gil_scoped_release release;
    const InterruptScope scope([&] {
      attend_if_due(show_activity);
      return cancel_.load();
    });
    work();
  } catch (const Interrupted&) {
    if (!pending_) throw;
  }
  if (pending_) std::rethrow_exception(pending_);
}

Watch Listener::watch() {
  return {[this](const Progress& progress) { attend_if_due([&] { show(progress); }); },
          [this](const std::string& text) { with_python([&] { notice_(text); }); }, &cancel_};
}

void Listener::attend_if_due(const std::function<void()>& show) {
  if (Clock::now() < due_) return;
  with_python([&] {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    show();
  });
  due_ = Clock::now() + period;
}

void Listener::with_python(const std::function<void()>& call) {
  if (pending_) return;
  const py::gil_scoped_acquire acquire;
  try {
    call();
  } catch (const py::error_already_set&) {
    pending_ = std::current_exception();
    cancel_ = true;
  }
}

bool Listener::has_line() const {
  return py::isinstance(progress_, py::module_::import("clockrace._progress").attr("ProgressLine"));
}

void Listener::show(const Progress& progress) {
  if (!progress.activity.empty()) {
    if (has_line()) progress_.attr("show")(progress.activity);
    return;
  }
  const std::uint64_t done = progress.joining ? progress.total : progress.done;
  if (has_line())
    progress_(done, progress.total, progress.long_path);
  else if (!progress_.is_none())
    progress_(done, progress.total);
}

}  // namespace clockrace::python
