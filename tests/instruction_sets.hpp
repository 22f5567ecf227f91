#pragma once

#include <clockrace/systems/simd/instruction_set.hpp>

#include "catch.hpp"

// Runs a check on each instruction set that this machine has, and leaves the best in use.
template <class Check>
void on_every_instruction_set(Check check) {
  struct Restore {
    ~Restore() { clockrace::use_instruction_set(clockrace::instruction_sets()[0]); }
  } const restore;
  for (const std::string& set : clockrace::instruction_sets()) {
    INFO("on " << set);
    clockrace::use_instruction_set(set);
    check(set);
  }
}
