#include "backend/node_table.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/dense.hpp"

namespace mirrorflow {

NodeTable::NodeTable(const UnitForm& form)
    : form_(form),
      weights_(static_cast<int>(form.inputs) + (form.bias ? 1 : 0)),
      odd_(is_odd(form)),
      activation_(unit_of({.inputs = 1, .activation = form.activation, .formula = form.formula})) {}

bool NodeTable::is_odd(const UnitForm& form) {
  return form.activation == Activation::erf || form.activation == Activation::tanh;
}

/// A row holds f for every example, and then f′.
void NodeTable::fill(const Node& node, std::byte* row) {
  std::array<double, Lattice::most_dimensions> weights{};
  for (int d = 0; d < weights_; ++d) weights[d] = node[d] * layout_.spacing[d];
  const std::span<double> z = std::span(scratch_).first(width_);
  const std::span<double> entries = std::span(scratch_).subspan(width_);
  multiply(1, width_, weights_, {weights.data(), 0}, {inputs_.data(), width_}, {z.data(), 0},
           Write::replace);
  const std::array one{1.0};
  activation_->evaluate_many(one, width_, z, entries.first(width_), entries.last(width_));
  if (layout_.single) {
    std::ranges::transform(entries, reinterpret_cast<float*>(row),
                           [](double entry) { return static_cast<float>(entry); });
  } else {
    std::memcpy(row, entries.data(), entries.size_bytes());
  }
}

void NodeTable::select(const Samples& examples, const Layout& layout, std::span<const Node> nodes) {
  if (layout != layout_) {
    layout_ = layout;
    kept_.clear();
    width_ = padded(static_cast<int>(layout.count));
    scratch_.resize(3 * width_);
    inputs_.assign(weights_ * width_, 1);
    for (std::size_t q = 0; q < layout.count; ++q) {
      for (std::size_t d = 0; d < form_.inputs; ++d)
        inputs_[d * width_ + q] = examples.x(layout.first + q)[d];
    }
  }
  const std::size_t bytes = layout.row_bytes();
  if ((kept_.size() + nodes.size()) * bytes > storage_.size() * sizeof(double)) kept_.clear();
  const std::size_t doubles = std::max(most_bytes, nodes.size() * bytes) / sizeof(double);
  if (storage_.size() < doubles) storage_ = DeviceArray::blank(doubles, {});
  rows_.clear();
  terms_.clear();
  ++selection_;
  for (Node node : nodes) {
    const bool mirrored = odd_ && node < Node{};
    std::int64_t key = 0;
    for (int& index : node) {
      if (mirrored) index = -index;
      key = key * 2 * Lattice::farthest_node + index;
    }
    const auto [entry, is_new] = kept_.try_emplace(key);
    Kept& kept = entry->second;
    if (is_new) {
      kept.row = reinterpret_cast<std::byte*>(storage_.data()) + (kept_.size() - 1) * bytes;
      fill(node, kept.row);
    }
    if (std::exchange(kept.selection, selection_) != selection_) {
      kept.place = rows_.size();
      rows_.push_back(kept.row);
    }
    terms_.push_back({kept.place, mirrored ? -1.0 : 1.0});
  }
}

std::vector<double> NodeTable::integrate(std::span<const double> masses) const {
  std::vector<double> amounts(rows_.size());
  for (std::size_t k = 0; k < terms_.size(); ++k)
    amounts[terms_[k].place] += terms_[k].sign * masses[k];
  std::vector<double> sums(width_);
  add_node_rows({rows_, layout_.single, 0, width_}, amounts.data(), sums.data());
  sums.resize(layout_.count);
  return sums;
}

std::vector<double> NodeTable::combine(std::span<const double> coefficients) const {
  std::vector<double> factors((weights_ + 1) * width_);
  for (int d = 0; d <= weights_; ++d) {
    for (std::size_t q = 0; q < coefficients.size(); ++q)
      factors[d * width_ + q] = coefficients[q] * (d < weights_ ? inputs_[d * width_ + q] : 1);
  }
  std::vector<double> sums(form_.parameters() * rows_.size());
  dot_node_rows({rows_, layout_.single, width_, width_}, weights_, factors.data(), sums.data());
  if (form_.amplitude) {
    dot_node_rows({rows_, layout_.single, 0, width_}, 1, &factors[weights_ * width_],
                  sums.data() + weights_ * rows_.size());
  }
  std::vector<double> at_nodes;
  at_nodes.reserve(form_.parameters() * terms_.size());
  for (std::size_t d = 0; d < form_.parameters(); ++d) {
    for (const auto [place, sign] : terms_)
      at_nodes.push_back((d < weights_ ? 1 : sign) * sums[d * rows_.size() + place]);
  }
  return at_nodes;
}

}  // namespace mirrorflow
