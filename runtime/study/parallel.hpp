// Loops on oneTBB that hear an interruption.
#pragma once

#include <cstddef>
#include <functional>

namespace clockrace {

// Calls work(first, last) for ranges that make up 0 to `count`. None is cut up once it has no more than `grain`.
void for_each_range(std::size_t count, std::size_t grain, const std::function<void(std::size_t, std::size_t)>& work);

// Runs the work so that its loops have this many threads, or for 0 as many as there are processors.
void with_threads(unsigned threads, const std::function<void()>& work);

}  // namespace clockrace
