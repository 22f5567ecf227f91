#include <clockrace/systems/tallies/tally_sheet.hpp>

#include <clockrace/systems/messages/failure.hpp>

#include <fmt/format.h>

namespace clockrace {

void fail_tally(const Net& net, const Step& step, double value) {
  throw PathFailure(Status::bad_value,
                    fmt::format("the value of the tally '{}' is {}; its `when` can leave such firings out",
                                net.layout.tallies[step.tally].name, std::isnan(value) ? "not a number" : "infinite"));
}

}  // namespace clockrace
