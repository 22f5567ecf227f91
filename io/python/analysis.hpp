// Summaries, tables and figures of a result. clockrace/_analysis.py gives them their public form.
#pragma once

#include <clockrace/io/python/bindings.hpp>
#include <clockrace/io/result/memory_store.hpp>

namespace clockrace::python {

// A result in memory, whose arrays NumPy owns.
struct HeldResult {
  StudyRecord record;  // without the model's files
  std::shared_ptr<const ModelFiles> files;
  std::vector<ArrayView> views;
  py::dict arrays;
};

}  // namespace clockrace::python
