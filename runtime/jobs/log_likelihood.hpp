#pragma once

#include <string>

namespace clockrace {

struct LogLikelihood {
  double value = 0;
  std::string impossible;  // what makes the value minus infinity, if it is
};

}  // namespace clockrace
