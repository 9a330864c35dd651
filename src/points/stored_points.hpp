// The numbers of a checkpoint of points. For each point in turn they hold its entries of each
// array, so that any number of ranks can read them. All ranks call each function.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/communicator.hpp"

namespace mirrorflow {

/// Each has numbers for this rank's `count` points, one coordinate after the other.
template <class Number>
struct PointArrays {
  std::size_t count;
  std::vector<std::span<Number>> arrays{};
  std::span<Number> tail{};  ///< further numbers, which are the same on every rank
};

/// Returns the checksum.
std::string write_points(const std::filesystem::path& file, const PointArrays<const double>& points,
                         const Communicator& ranks);

/// False, with the arrays as they were, if the numbers are damaged.
bool read_points(const std::filesystem::path& file, const std::string& checksum,
                 const PointArrays<double>& points, const Communicator& ranks);

}  // namespace mirrorflow
