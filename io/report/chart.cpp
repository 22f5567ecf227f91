#include <clockrace/io/report/chart.hpp>

#include <clockrace/io/report/scale.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace clockrace {
namespace {

using Mark = Style::Mark;

constexpr double letter_width = 6.8;  // a generous mean, at the font size of 12
constexpr double legend_row = 20;

struct Box {
  double left, top, right, bottom;

  double width() const { return right - left; }
  double height() const { return bottom - top; }
};

// Viridis, by five of its colours.
std::string heat_colour(double share) {
  constexpr std::array<std::array<double, 3>, 5> stops{
      {{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}};
  if (!std::isfinite(share)) return "#dddddd";
  const double place = std::clamp(share, 0.0, 1.0) * 4;
  const std::size_t below = std::min(static_cast<std::size_t>(place), std::size_t{3});
  std::string colour = "#";
  for (std::size_t c = 0; c < 3; ++c)
    colour += fmt::format(
        "{:02x}", std::lround(std::lerp(stops[below][c], stops[below + 1][c], place - static_cast<double>(below))));
  return colour;
}

class Canvas {
 public:
  std::string svg;

  void panel(const Panel& panel, Box outer) {
    const Box box{outer.left + 68, outer.top + 28, outer.right - (panel.heat_map ? 76 : 22), outer.bottom - 46};
    svg += "<g class=\"panel\">\n";
    text((box.left + box.right) / 2, outer.top + 17, shortened(panel.title, outer.width() - 60), "middle",
         " font-weight=\"bold\"");
    text((box.left + box.right) / 2, box.bottom + 35, shortened(panel.x_label, box.width()), "middle");
    const double x = outer.left + 14, y = (box.top + box.bottom) / 2;
    text(x, y, shortened(panel.y_label, box.height() + 40), "middle",
         fmt::format(" transform=\"rotate(-90 {:.1f} {:.1f})\"", x, y));
    panel.heat_map ? heat_map(*panel.heat_map, box) : plot(panel, box);
    svg += fmt::format("<path d=\"M{:.1f} {:.1f}V{:.1f}H{:.1f}\" fill=\"none\" stroke=\"#333\"/>\n</g>\n", box.left,
                       box.top, box.bottom, box.right);
  }

  // Returns where it ends.
  double legend(const Figure& figure, double top, double width) {
    constexpr double margin = 68, key = 26;
    double x = margin, y = top + legend_row / 2;
    for (const auto& [style, whole_label] : figure.legend) {
      const std::string label = shortened(whole_label, width - margin - key - 12);
      const double needed = key + 22 + letter_width * static_cast<double>(label.size());
      if (x > margin && x + needed > width) {
        x = margin;
        y += legend_row;
      }
      ChartSeries sample{style, {x, x + key}, {y, y}};
      if (style.mark == Mark::band) sample = {style, {x, x + key}, {y - 6, y - 6}, {y + 6, y + 6}};
      if (style.mark == Mark::points || style.mark == Mark::whiskers)
        sample = {style, {x + key / 2}, {y - (style.mark == Mark::points ? 0 : 6)}, {y + 6}};
      const auto as_is = [](double pixel) { return pixel; };
      draw(sample, as_is, as_is);
      text(x + key + 6, y + 4, label, "start");
      x += needed;
    }
    return figure.legend.empty() ? top : y + legend_row;
  }

 private:
  static std::string shortened(const std::string& label, double room) {
    std::size_t size = static_cast<std::size_t>(room / letter_width);
    if (label.size() <= size) return label;
    while (size > 0 && (label[size] & 0xC0) == 0x80) --size;
    return label.substr(0, size) + "…";
  }

  void text(double x, double y, std::string_view content, std::string_view anchor, std::string_view more = "") {
    svg += fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\"{}>{}</text>\n", x, y, anchor, more,
                       escaped(content));
  }

  void rule(double x1, double y1, double x2, double y2, std::string_view colour) {
    svg += fmt::format("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"{}\"/>\n", x1, y1, x2, y2, colour);
  }

  void rectangle(Box box, const std::string& colour) {
    svg += fmt::format(
        "<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" fill=\"{}\" "
        "shape-rendering=\"crispEdges\"/>\n",
        box.left, box.top, box.width() + 0.2, box.height() + 0.2, colour);
  }

  // Labels that would touch the one before are left out.
  void x_ticks(const Ticks& ticks, Box box) {
    std::size_t longest = 0, stride = 1;
    for (const auto& tick : ticks) longest = std::max(longest, tick.second.size());
    while (stride < ticks.size() &&
           ticks[stride].first - ticks[0].first < letter_width * static_cast<double>(longest) + 10)
      ++stride;
    for (std::size_t i = 0; i < ticks.size(); i += stride) {
      rule(ticks[i].first, box.bottom, ticks[i].first, box.bottom + 4, "#333");
      text(ticks[i].first, box.bottom + 17, ticks[i].second, "middle");
    }
  }

  void y_tick(double y, const std::string& label, Box box) {
    rule(box.left - 4, y, box.left, y, "#333");
    text(box.left - 7, y + 4, label, "end");
  }

  void plot(const Panel& panel, Box box) {
    Extent across, up;
    for (const ChartSeries& series : panel.series) {
      across.add(series.x);
      up.add(series.y);
      up.add(series.y_high);
    }
    if (up.low > 0 && up.low < up.high / 3) up.low = 0;
    if (!panel.log_x && across.low > 0 && across.low < across.high / 20) across.low = 0;
    if (!panel.categories.empty()) across = {-0.5, static_cast<double>(panel.categories.size()) - 0.5};
    const bool has_points = std::any_of(panel.series.begin(), panel.series.end(),
                                        [](const ChartSeries& s) { return s.style.mark == Mark::points; });
    const double inset = has_points ? 10 : 0;
    const Scale x(across, box.left + inset, box.right - inset, panel.log_x, false),
        y(up, box.bottom, box.top, false, true);
    for (const auto& [place, label] : y.ticks()) {
      rule(box.left, place, box.right, place, "#ebebeb");
      y_tick(place, label, box);
    }
    Ticks ticks = panel.start ? x.date_ticks(*panel.start) : x.ticks();
    if (!panel.categories.empty()) ticks.clear();
    const double room = box.width() / static_cast<double>(panel.categories.size());
    for (const std::string& category : panel.categories)
      ticks.emplace_back(x(static_cast<double>(ticks.size())), shortened(category, std::max(room - 20, 30.0)));
    x_ticks(ticks, box);
    for (const ChartSeries& series : panel.series) draw(series, x, y);
  }

  template <class Map>
  void draw(const ChartSeries& series, const Map& x, const Map& y) {
    const Mark mark = series.style.mark;
    const bool two_sided = mark == Mark::band || mark == Mark::whiskers;
    const auto drawn = [&](std::size_t i) {
      return i < series.x.size() && std::isfinite(x(series.x[i]) + y(series.y[i])) &&
             (!two_sided || std::isfinite(y(series.y_high[i])));
    };
    std::string path;
    const auto go = [&](char command, std::size_t i, const std::vector<double>& heights) {
      path += fmt::format("{}{:.1f} {:.1f}", command, x(series.x[i]), y(heights[i]));
    };
    for (std::size_t i = 0, start = 0; i < series.x.size(); ++i) {
      if (!drawn(i)) continue;
      if (i == 0 || !drawn(i - 1) || mark == Mark::points || mark == Mark::whiskers) start = i;
      go(i == start ? 'M' : 'L', i, series.y);
      if (mark == Mark::whiskers) go('L', i, series.y_high);
      if (!two_sided && i == start) path += "h0";  // a lone point shows as its round cap
      if (mark == Mark::band && !drawn(i + 1))
        for (std::size_t back = i + 1; back-- > start;) go('L', back, series.y_high);
    }
    if (path.empty()) return;
    const double width = mark == Mark::points      ? (series.x.size() > 200 ? 3 : 6)
                         : mark == Mark::line      ? 2
                         : mark == Mark::thin_line ? 0.8
                                                   : 1.3;
    const std::string paint =
        mark == Mark::band ? fmt::format("fill=\"{}\"", series.style.colour)
                           : fmt::format("fill=\"none\" stroke=\"{}\" stroke-width=\"{}\"{}", series.style.colour,
                                         width, mark == Mark::dashed_line ? " stroke-dasharray=\"5 4\"" : "");
    svg += fmt::format("<path class=\"series\" d=\"{}\" {} opacity=\"{}\"/>\n", path, paint, series.style.opacity);
  }

  void heat_map(const HeatMap& map, Box box) {
    Extent extent;
    extent.add(map.values);
    const Scale bar(extent, box.bottom, box.top, false, true);
    const double width = box.width() / static_cast<double>(map.x.size()),
                 height = box.height() / static_cast<double>(map.y.size());
    Ticks ticks;
    for (std::size_t i = 0; i < map.x.size(); ++i)
      ticks.emplace_back(box.left + (static_cast<double>(i) + 0.5) * width, tick_label(map.x[i], 3));
    x_ticks(ticks, box);
    for (std::size_t j = 0; j < map.y.size(); ++j) {
      const double bottom = box.bottom - static_cast<double>(j) * height;
      if (j % static_cast<std::size_t>(std::ceil(22 / height)) == 0)
        y_tick(bottom - height / 2, tick_label(map.y[j], 3), box);
      for (std::size_t i = 0; i < map.x.size(); ++i)
        rectangle({ticks[i].first - width / 2, bottom - height, ticks[i].first + width / 2, bottom},
                  heat_colour((box.bottom - bar(map.values[j * map.x.size() + i])) / box.height()));
    }
    constexpr int shades = 48;
    for (int shade = 0; shade < shades; ++shade) {
      const double bottom = box.bottom - shade * box.height() / shades;
      rectangle({box.right + 10, bottom - box.height() / shades, box.right + 20, bottom},
                heat_colour((shade + 0.5) / shades));
    }
    for (const auto& [place, label] : bar.ticks()) text(box.right + 24, place + 4, label, "start");
  }
};

}  // namespace

std::optional<double> common_height(const Panel& panel) {
  Extent heights;
  for (const ChartSeries& series : panel.series) {
    heights.add(series.y);
    heights.add(series.y_high);
  }
  if (panel.heat_map) heights.add(panel.heat_map->values);
  return heights.low == heights.high ? std::optional(heights.low) : std::nullopt;
}

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    if (c == '&' || c == '<' || c == '>' || c == '"' || c == '\'')
      safe += fmt::format("&#{};", static_cast<int>(c));
    else if (c != '\r')
      safe += static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t' ? '?' : c;  // XML allows no others
  }
  return safe;
}

std::string to_svg(const Figure& figure) {
  const std::size_t count = figure.panels.size(), columns = count == 4 ? 2 : std::clamp<std::size_t>(count, 1, 3);
  const double width = columns == 1   ? 600
                       : columns == 2 ? 440
                                      : 350,
               height = columns == 1   ? 380
                        : columns == 2 ? 300
                                       : 260;
  Canvas canvas;
  double bottom = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t row = i / columns;
    const double left = static_cast<double>(i % columns) * width, top = static_cast<double>(row) * height;
    bottom = top + height;
    canvas.panel(figure.panels[i], {left, top, left + width, bottom});
  }
  const double whole_width = width * static_cast<double>(columns),
               whole_height = canvas.legend(figure, bottom, whole_width);
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
      "font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\" fill=\"#222\" stroke-linecap=\"round\" "
      "stroke-linejoin=\"round\">\n<title>{2}</title>\n<desc>{3}</desc>\n"
      "<rect width=\"{0}\" height=\"{1}\" fill=\"#fff\"/>\n{4}</svg>\n",
      whole_width, whole_height, escaped(figure.title), escaped(figure.caption), canvas.svg);
}

}  // namespace clockrace
