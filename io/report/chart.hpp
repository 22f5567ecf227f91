// Figures as data, and their SVG.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clockrace {

struct Style {
  enum class Mark {
    line,
    thin_line,
    dashed_line,
    points,
    band,      // from y to y_high
    whiskers,  // the same
  };

  Mark mark = Mark::line;
  std::string_view colour;
  double opacity = 1;
};

// Points that are not finite are left out.
struct ChartSeries {
  Style style;
  std::vector<double> x, y, y_high;
};

// Cells of equal size, whatever their coordinates.
struct HeatMap {
  std::vector<double> x, y;
  std::vector<double> values;  // [y, x]
};

struct Panel {
  std::string title, x_label, y_label;
  std::vector<ChartSeries> series;
  std::optional<HeatMap> heat_map;
  bool log_x = false;
  std::optional<double> start;          // if x is a time, the date at which it is 0
  std::vector<std::string> categories;  // if x counts them, from 0
  std::optional<double> constant;       // if all that it shows has this one value
};

// The one value that all its heights have, if they do.
std::optional<double> common_height(const Panel& panel);

struct Figure {
  std::string title, caption;
  std::vector<Panel> panels;
  std::vector<std::pair<Style, std::string>> legend;
};

// Okabe and Ito's colours, which colour-blind readers can tell apart.
inline constexpr std::string_view palette[] = {"#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"};

// An <svg> element, which is also a whole file.
std::string to_svg(const Figure& figure);

// Text for the content or a quoted attribute of an HTML or XML element.
std::string escaped(std::string_view text);

}  // namespace clockrace
