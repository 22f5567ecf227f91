#include <clockrace/systems/observations/timeline.hpp>

namespace clockrace {

Timeline::Timeline(const Net& net) {
  std::vector<double> times = net.layout.times;
  for (const DataRows& rows : net.data)
    times.insert(times.end(), rows.times.begin(), std::ranges::upper_bound(rows.times, net.until()));
  times.insert(times.end(), net.batches.ends.begin(), net.batches.ends.end());
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());

  std::uint32_t next_sample = 0, next_batch = 0;
  std::vector<std::uint32_t> next_rows(net.data.size());
  for (const double time : times) {
    Visit& visit = visits.emplace_back(Visit{time});
    if (net.layout.times[next_sample] == time) visit.sample = next_sample++;
    if (!net.batches.ends.empty() && net.batches.ends[next_batch] == time) visit.batch = next_batch++;
    for (std::size_t file = 0; file < net.data.size(); ++file) {
      const DataRows& rows = net.data[file];
      if (next_rows[file] == rows.times.size() || rows.times[next_rows[file]] != time) continue;
      visit.rows.resize(net.data.size(), none);
      visit.rows[file] = next_rows[file]++;
      if (visit.rows[file] < rows.observed) visit.pause = static_cast<std::uint32_t>(pauses.size());
    }
    if (visit.pause != none) pauses.push_back(visits.size() - 1);
  }
}

}  // namespace clockrace
