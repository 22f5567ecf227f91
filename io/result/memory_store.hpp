// Reads a result that is in memory as if it were a file.
#pragma once

#include <clockrace/io/result/reader.hpp>
#include <clockrace/io/result/study_record.hpp>

namespace clockrace {

struct ArrayView {
  Column column;
  const std::uint8_t* bytes = nullptr;
};

std::vector<ArrayView> views_of(const RunReport& report);

// The record and the arrays' bytes must outlive the reader.
ResultReader read_in_memory(const StudyRecord& record, const std::vector<ArrayView>& arrays);

}  // namespace clockrace
