#include <clockrace/io/result/reader_arrays.hpp>

double mean_at_last_time(const std::filesystem::path& file, const std::string& name) {
  clockrace::ResultReader result(file);
  const std::uint64_t times = result.contents().times.size();
  const xt::xarray<double> last = read_array(result, name, {{"scenario", {0, 1}}, {"time", {times - 1, times}}});
  return xt::mean(last)();
}
