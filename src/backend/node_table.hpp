#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "backend/lattice_kernels.hpp"
#include "core/device_array.hpp"
#include "model/data.hpp"
#include "model/units.hpp"

namespace mirrorflow {

/// f(w·x + b) and f′ for some examples, at nodes of a lattice of the weights. The nodes do not
/// move, so a row is computed when its node is first used, and kept while there is room. No result
/// depends on what was kept.
class NodeTable {
 public:
  using Node = std::array<int, Lattice::most_dimensions>;  ///< in spacings from the origin

  static constexpr std::size_t most_bytes = 128 << 20;

  struct Layout {
    std::array<double, Lattice::most_dimensions> spacing{};
    std::size_t first = 0;  ///< of the examples
    std::size_t count = 0;
    bool single = false;  ///< whether single precision will do

    std::size_t row_bytes() const { return (single ? 8 : 16) * padded(static_cast<int>(count)); }
    bool operator==(const Layout&) const = default;
  };

  explicit NodeTable(const UnitForm& form);
  /// Whether opposite nodes share a row.
  static bool is_odd(const UnitForm& form);

  /// The nodes of the following products, whose rows must fit. The examples are always the same.
  void select(const Samples& examples, const Layout& layout, std::span<const Node> nodes);
  /// Σ mass · f over the nodes, for each example of the layout.
  std::vector<double> integrate(std::span<const double> masses) const;
  /// Σ c f′ x over those examples at each node, for each weight in turn, and then Σ c f if the unit
  /// has an amplitude.
  std::vector<double> combine(std::span<const double> coefficients) const;

 private:
  struct Kept {
    std::byte* row = nullptr;
    std::size_t selection = 0;  ///< the last that used it
    std::size_t place = 0;      ///< in that one's `rows_`
  };
  /// A selected node's row, and the sign of f at the node over that in the row.
  struct Term {
    std::size_t place;
    double sign;
  };

  void fill(const Node& node, std::byte* row);

  UnitForm form_;
  int weights_;
  bool odd_;
  std::shared_ptr<const Unit> activation_;  // f(θ x), to be used at x = 1
  Layout layout_;
  int width_ = 0;
  std::vector<double> inputs_;  // weight by weight, with a 1 for the bias
  std::vector<double> scratch_;
  DeviceArray storage_;  // whose pages cost memory only once they are used
  std::unordered_map<std::int64_t, Kept> kept_;
  std::size_t selection_ = 0;
  std::vector<Term> terms_;
  std::vector<const std::byte*> rows_;
};

}  // namespace mirrorflow
