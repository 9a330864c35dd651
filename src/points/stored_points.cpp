#include "points/stored_points.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "output/checkpoint.hpp"

namespace mirrorflow {
namespace {

bool holds_tail(const Communicator& ranks) { return ranks.rank() + 1 == ranks.size(); }

template <class Number>
std::vector<double> room_for(const PointArrays<Number>& points, const Communicator& ranks) {
  std::size_t size = holds_tail(ranks) ? points.tail.size() : 0;
  for (const auto& array : points.arrays) size += array.size();
  return std::vector<double>(size);
}

/// Visits this rank's entries in the order of the file.
template <class Number, class Visit>
void for_each_entry(const PointArrays<Number>& points, const Visit& visit) {
  for (std::size_t k = 0; k < points.count; ++k) {
    for (const auto& array : points.arrays) {
      for (std::size_t e = k; e < array.size(); e += points.count) visit(array[e]);
    }
  }
}

/// A sum of a hash of each number's place and bits, so the same on any ranks.
std::string checksum_of(std::span<const double> mine, const Communicator& ranks) {
  std::uint64_t place = mine.size();
  MPI_Scan(MPI_IN_PLACE, &place, 1, MPI_UINT64_T, MPI_SUM, ranks.handle());
  place -= mine.size();
  std::uint64_t sum = 0;
  for (const double number : mine) sum += XXH3_64bits_withSeed(&number, sizeof number, place++);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, ranks.handle());
  return fmt::format("{:016x}", sum);
}

}  // namespace

std::string write_points(const std::filesystem::path& file, const PointArrays<const double>& points,
                         const Communicator& ranks) {
  std::vector<double> numbers = room_for(points, ranks);
  auto next = numbers.begin();
  for_each_entry(points, [&](double entry) { *next++ = entry; });
  if (holds_tail(ranks)) std::ranges::copy(points.tail, next);
  write_numbers(file, numbers, ranks);
  return checksum_of(numbers, ranks);
}

bool read_points(const std::filesystem::path& file, const std::string& checksum,
                 const PointArrays<double>& points, const Communicator& ranks) {
  std::vector<double> numbers = room_for(points, ranks);
  if (!read_numbers(file, numbers, ranks) || checksum_of(numbers, ranks) != checksum) return false;
  auto next = numbers.begin();
  for_each_entry(points, [&](double& entry) { entry = *next++; });
  std::vector<double> tail(next, numbers.end());
  ranks.broadcast(tail, ranks.size() - 1);
  std::ranges::copy(tail, points.tail.begin());
  return true;
}

}  // namespace mirrorflow
