// A k-d tree of the rows (Bentley 1975). The normals go down it together, and each stops at a box
// that lies wholly on one side of it, where it needs only the box's moments.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "backend/half_spaces.hpp"
#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/half_space_tree.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<double> tag;
using Pack = hn::Vec<decltype(tag)>;
constexpr std::size_t width = hn::MaxLanes(tag);
constexpr std::size_t leaf_rows = 32;
/// The normals that go down together, and stay in the cache.
constexpr std::size_t batch = 1024;

HWY_INLINE Pack all(double x) { return hn::Set(tag, x); }
HWY_INLINE Pack load(const double* from) { return hn::LoadU(tag, from); }

/// The order that brings the chosen lanes to the front. Highway 1.0's own `Compress` copies its
/// table in every call.
HWY_INLINE auto to_front(hn::Mask<decltype(tag)> chosen) {
  static constexpr auto orders = [] {
    std::array<std::uint32_t, 1U << width> table{};  // four bits for each lane
    for (std::size_t bits = 0; bits < table.size(); ++bits) {
      for (std::uint32_t lane = width; lane-- > 0;) {
        if ((bits >> lane & 1) != 0) table[bits] = table[bits] << 4 | lane;
      }
    }
    return table;
  }();
  std::uint8_t bits[8];
  hn::StoreMaskBits(tag, chosen, bits);
  const hn::RebindToUnsigned<decltype(tag)> whole;
  const auto order = hn::Set(whole, orders[bits[0]]) >> hn::ShiftLeft<2>(hn::Iota(whole, 0));
  return hn::IndicesFromVec(tag, hn::And(order, hn::Set(whole, 15)));
}

template <int Inputs>
class Tree final : public HalfSpaces {
 public:
  explicit Tree(const Points& rows) : order_(rows.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    padded_ = (rows.size() + leaf_rows - 1) / leaf_rows * leaf_rows;
    boxes_.push_back({0, padded_});
    divide(rows, 0, 1);
    rows_.resize(Inputs * padded_);
    for (int d = 0; d < Inputs; ++d) {
      for (std::size_t q = 0; q < order_.size(); ++q)
        rows_[d * padded_ + q] = rows.axis(d)[order_[q]];
    }
  }

  void place(const Points& normals) override { normals_ = &normals; }

  void integrate(std::span<const double> amounts, double* sums) const override {
    by_row_.resize(size * padded_);
    std::fill_n(by_row_.begin(), padded_, 0.0);
    for (std::size_t first = 0; first < amounts.size(); first += batch) {
      const std::size_t count = begin_batch(first);
      std::copy_n(&amounts[first], count, lists_[0].carried);
      push(boxes_[0], lists_.data(), count, {});
    }
    for (std::size_t q = 0; q < order_.size(); ++q) sums[order_[q]] = by_row_[q];
  }

  void gradients(std::span<const double> coefficients, Points& sums) const override {
    by_row_.resize(size * padded_);
    std::fill(by_row_.begin() + size * order_.size(), by_row_.end(), 0.0);
    for (std::size_t q = 0; q < order_.size(); ++q) {
      const double coefficient = by_row_[size * q + Inputs] = coefficients[order_[q]];
      for (int d = 0; d < Inputs; ++d) by_row_[size * q + d] = coefficient * rows_[d * padded_ + q];
    }
    for (std::size_t b = boxes_.size(); b-- > 0;) find_moments(boxes_[b]);
    for (std::size_t first = 0; first < sums.size(); first += batch) {
      const std::size_t count = begin_batch(first);
      for (double* part : lists_[0].sums) std::fill_n(part, count + width, 0.0);
      pull(boxes_[0], lists_.data(), count);
      for (int d = 0; d < size; ++d) std::copy_n(lists_[0].sums[d], count, sums.axis(d) + first);
    }
  }

 private:
  static constexpr int size = Inputs + 1;
  using Affine = std::array<double, size>;

  struct Box {
    std::size_t first;  // of its rows
    std::size_t last;
    std::array<double, Inputs> centre{};
    std::array<double, Inputs> reach{};
    std::size_t first_child = 0;
    std::size_t children = 0;
    mutable Affine moments{};  // Σ coefficient · x
  };

  /// The normals that cut a box. Each carries its amount, or its place in the list above.
  struct List {
    static constexpr std::size_t room = batch + 2 * width;
    List() {}  // NOLINT(modernize-use-equals-default): a default would zero the arrays
    double normals[size][room];
    double carried[room];
    double sums[size][room];
  };

  /// Fits a box to its rows, and returns its longest axis.
  int fit(const Points& rows, Box& box) const {
    for (int d = 0; d < Inputs; ++d) {
      double low = HUGE_VAL;
      double high = -HUGE_VAL;
      for (std::size_t q = box.first; q < std::min(box.last, order_.size()); ++q) {
        low = std::min(low, rows.axis(d)[order_[q]]);
        high = std::max(high, rows.axis(d)[order_[q]]);
      }
      box.centre[d] = (low + high) / 2;
      // A row on the edge must not be lost to rounding.
      box.reach[d] = (high - low) / 2 + 1e-13 * (std::abs(low) + std::abs(high));
    }
    return static_cast<int>(std::ranges::max_element(box.reach) - box.reach.begin());
  }

  /// Adds the boxes that so many halvings make of one.
  void halve(const Points& rows, Box box, int halvings) {
    const double* axis = rows.axis(fit(rows, box));
    if (halvings == 0 || box.last - box.first == leaf_rows) return boxes_.push_back(box);
    const std::size_t middle = box.first + (box.last - box.first) / leaf_rows / 2 * leaf_rows;
    std::size_t* order = order_.data();
    std::nth_element(order + box.first, order + middle, order + std::min(box.last, order_.size()),
                     [&](std::size_t a, std::size_t b) { return axis[a] < axis[b]; });
    halve(rows, {box.first, middle}, halvings - 1);
    halve(rows, {middle, box.last}, halvings - 1);
  }

  void divide(const Points& rows, std::size_t index, std::size_t depth) {
    if (index == 0) fit(rows, boxes_[0]);
    if (lists_.size() <= depth) lists_.resize(depth + 1);
    const std::size_t leaves = (boxes_[index].last - boxes_[index].first) / leaf_rows;
    if (leaves <= 1) return;
    const std::size_t first = boxes_.size();
    halve(rows, boxes_[index], leaves <= 8 ? 3 : 2);
    const std::size_t last = boxes_.size();
    boxes_[index].first_child = first;
    boxes_[index].children = last - first;
    for (std::size_t child = first; child < last; ++child) divide(rows, child, depth + 1);
  }

  std::span<const Box> children_of(const Box& box) const {
    return std::span(boxes_).subspan(box.first_child, box.children);
  }

  void find_moments(const Box& box) const {
    Affine sums{};
    for (std::size_t q = box.first; q < box.last && box.children == 0; ++q) {
      for (int d = 0; d < size; ++d) sums[d] += by_row_[size * q + d];
    }
    for (const Box& child : children_of(box)) {
      for (int d = 0; d < size; ++d) sums[d] += child.moments[d];
    }
    box.moments = sums;
  }

  /// Fills the last vector with normals for which no row is active.
  static HWY_INLINE void close(List& list, std::size_t count) {
    for (int d = 0; d < size; ++d)
      hn::StoreU(all(d < Inputs ? 0 : -1), tag, list.normals[d] + count);
    hn::StoreU(all(0), tag, list.carried + count);
  }

  std::size_t begin_batch(std::size_t first) const {
    const std::size_t count = std::min(batch, normals_->size() - first);
    for (int d = 0; d < size; ++d)
      std::copy_n(normals_->axis(d) + first, count, lists_[0].normals[d]);
    close(lists_[0], count);
    return count;
  }

  /// Copies the normals that cut the box to the next list, and returns their number. `visit` gets
  /// each vector of normals with the mask of those that hold the whole box, and returns what they
  /// carry.
  template <class Visit>
  static HWY_INLINE std::size_t sift(const Box box, List* lists, std::size_t count,
                                     const Visit& visit) {
    std::size_t kept = 0;
    for (std::size_t k = 0; k < count; k += width) {
      Pack normal[size];
      HWY_UNROLL(4) for (int d = 0; d < size; ++d) normal[d] = load(lists[0].normals[d] + k);
      Pack middle = normal[Inputs];
      Pack reach = all(0);
      HWY_UNROLL(3) for (int d = 0; d < Inputs; ++d) {
        middle = hn::MulAdd(normal[d], all(box.centre[d]), middle);
        reach = hn::MulAdd(hn::Abs(normal[d]), all(box.reach[d]), reach);
      }
      const Pack carried = visit(k, normal, middle > reach);
      const auto cuts = hn::Abs(middle) <= reach;
      const auto order = to_front(cuts);
      HWY_UNROLL(4)
      for (int d = 0; d < size; ++d)
        hn::StoreU(hn::TableLookupLanes(normal[d], order), tag, lists[1].normals[d] + kept);
      hn::StoreU(hn::TableLookupLanes(carried, order), tag, lists[1].carried + kept);
      kept += hn::CountTrue(tag, cuts);
    }
    close(lists[1], kept);
    return kept;
  }

  /// Adds the predictions in a box. `linear` is that of the normals that stopped above it.
  void push(const Box& box, List* lists, std::size_t count, Affine linear) const {
    Pack held[size];
    for (Pack& sum : held) sum = all(0);
    const auto hold = [&](std::size_t k, const Pack* normal, auto holds) HWY_ATTR {
      const Pack amount = load(lists[0].carried + k);
      HWY_UNROLL(4)
      for (int d = 0; d < size; ++d)
        held[d] = hn::MulAdd(hn::IfThenElseZero(holds, amount), normal[d], held[d]);
      return amount;
    };
    count = sift(box, lists, count, hold);
    for (int d = 0; d < size; ++d) linear[d] += hn::GetLane(hn::SumOfLanes(tag, held[d]));
    if (count == 0 || box.children == 0) return push_to_rows(box, lists[1], count, linear);
    for (const Box& child : children_of(box)) push(child, lists + 1, count, linear);
  }

  void push_to_rows(const Box& box, const List& list, std::size_t count,
                    const Affine& linear) const {
    constexpr std::size_t packs = 4;
    for (std::size_t q = box.first; q < box.last; q += packs * width) {
      Pack x[packs][Inputs];
      Pack sums[packs];
      HWY_UNROLL(4) for (std::size_t p = 0; p < packs; ++p) {
        sums[p] = load(&by_row_[q + p * width]) + all(linear[Inputs]);
        HWY_UNROLL(3) for (int d = 0; d < Inputs; ++d) {
          x[p][d] = load(&rows_[d * padded_ + q + p * width]);
          sums[p] = hn::MulAdd(x[p][d], all(linear[d]), sums[p]);
        }
      }
      for (std::size_t k = 0; k < count; ++k) {
        HWY_UNROLL(4) for (std::size_t p = 0; p < packs; ++p) {
          Pack z = all(list.normals[Inputs][k]);
          HWY_UNROLL(3)
          for (int d = 0; d < Inputs; ++d) z = hn::MulAdd(x[p][d], all(list.normals[d][k]), z);
          sums[p] = hn::MulAdd(hn::Max(z, all(0)), all(list.carried[k]), sums[p]);
        }
      }
      HWY_UNROLL(4)
      for (std::size_t p = 0; p < packs; ++p) hn::StoreU(sums[p], tag, &by_row_[q + p * width]);
    }
  }

  /// Adds the box's part to the sums of the first list.
  void pull(const Box& box, List* lists, std::size_t count) const {
    const Affine moments = box.moments;
    const Pack lanes = hn::Iota(tag, 0);
    const auto hold = [&](std::size_t k, const Pack* /*normal*/, auto holds) HWY_ATTR {
      HWY_UNROLL(4) for (int d = 0; d < size; ++d) {
        double* sums = lists[0].sums[d] + k;
        hn::StoreU(load(sums) + hn::IfThenElseZero(holds, all(moments[d])), tag, sums);
      }
      return lanes + all(static_cast<int>(k));
    };
    count = sift(box, lists, count, hold);
    if (count == 0) return;
    List& cutting = lists[1];
    if (box.children == 0) {
      pull_from_rows(box, cutting, count);
    } else {
      for (double* sums : cutting.sums) std::fill_n(sums, count + width, 0.0);
      for (const Box& child : children_of(box)) pull(child, lists + 1, count);
    }
    for (std::size_t k = 0; k < count; ++k) {
      const auto place = static_cast<int>(cutting.carried[k]);
      HWY_UNROLL(4) for (int d = 0; d < size; ++d) lists[0].sums[d][place] += cutting.sums[d][k];
    }
  }

  void pull_from_rows(const Box& box, List& list, std::size_t count) const {
    const double* rows = &rows_[box.first];
    const double* terms = &by_row_[size * box.first];
    for (std::size_t k = 0; k < count; k += width) {
      Pack normal[size];
      Pack sums[size];
      HWY_UNROLL(4) for (int d = 0; d < size; ++d) {
        normal[d] = load(list.normals[d] + k);
        sums[d] = all(0);
      }
      HWY_UNROLL(2) for (std::size_t q = 0; q < leaf_rows; ++q) {
        Pack z = normal[Inputs];
        HWY_UNROLL(3)
        for (int d = 0; d < Inputs; ++d) z = hn::MulAdd(normal[d], all(rows[d * padded_ + q]), z);
        const Pack step = hn::Min(hn::Max(hn::MulAdd(z, all(1e300), all(0.5)), all(0)), all(1));
        HWY_UNROLL(4)
        for (int d = 0; d < size; ++d)
          sums[d] = hn::MulAdd(step, all(terms[size * q + d]), sums[d]);
      }
      HWY_UNROLL(4) for (int d = 0; d < size; ++d) hn::StoreU(sums[d], tag, list.sums[d] + k);
    }
  }

  std::vector<std::size_t> order_;  // the caller's number of each row
  std::size_t padded_;              // the rows, in whole leaves
  std::vector<double> rows_;        // one coordinate after the other
  std::vector<Box> boxes_;          // each before its children
  const Points* normals_ = nullptr;
  mutable std::vector<List> lists_;     // one for each depth
  mutable std::vector<double> by_row_;  // the predictions, or coefficient · x
};

std::unique_ptr<HalfSpaces> make_tree(const Points& rows) {
  if (rows.dimension() == 3) return std::make_unique<Tree<2>>(rows);
  return std::make_unique<Tree<3>>(rows);
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(make_tree);

std::unique_ptr<HalfSpaces> tree_of(const Points& rows) {
  return HWY_DYNAMIC_DISPATCH(make_tree)(rows);
}

}  // namespace mirrorflow
#endif
