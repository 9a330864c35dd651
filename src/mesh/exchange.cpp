#include "mesh/exchange.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "core/device.hpp"
#include "mesh/cell_kernels.hpp"

namespace mirrorflow {
namespace {

/// Copies within one rank. On the card a thread takes each stretch, so those are short.
class CopyList {
 public:
  explicit CopyList(Device device) : device_(device), list_(memory_of(device)) {}

  void add(std::size_t from, std::size_t to, std::size_t count) {
    const bool follows = !made_.empty() && from == made_.back().from + made_.back().count &&
                         to == made_.back().to + made_.back().count;
    if (follows && (device_ == Device::cpu || made_.back().count < 4)) {
      made_.back().count += count;
    } else {
      made_.push_back({from, to, count});
    }
  }
  void finish() {
    list_.assign(made_.begin(), made_.end());
    made_ = std::vector<Stretch>();
  }
  void operator()(const double* from, double* to) const {
    cell_kernels(device_).copy(list_.data(), static_cast<int>(list_.size()), from, to);
  }

 private:
  Device device_;
  std::vector<Stretch> made_;
  std::pmr::vector<Stretch> list_;
};

/// What goes to the other ranks, or comes from them, one rank after the other.
template <class Item>
struct Messages {
  Messages(std::vector<int> each, std::pmr::memory_resource* memory)
      : counts(std::move(each)),
        firsts(counts.size()),
        values(std::reduce(counts.begin(), counts.end()), memory) {
    std::exclusive_scan(counts.begin(), counts.end(), firsts.begin(), 0);
    for (int rank = 0; rank < std::ssize(counts); ++rank) {
      if (counts[rank] > 0) peers.push_back(rank);
    }
  }

  std::vector<int> counts;
  std::vector<int> firsts;
  std::vector<int> peers;
  std::pmr::vector<Item> values;
};

/// How many each rank wants of this one.
std::vector<int> asked_of_me(const Communicator& ranks, const std::vector<int>& wanted) {
  std::vector<int> asked(wanted.size());
  MPI_Alltoall(wanted.data(), 1, MPI_INT, asked.data(), 1, MPI_INT, ranks.handle());
  return asked;
}

}  // namespace

struct Exchange::Plan {
  Messages<double> received, sent;
  CopyList own, pack, unpack;
};

Exchange::Exchange(const Communicator& ranks, const std::vector<Copy>& copies, Device device)
    : ranks_(ranks), device_(device) {
  // Each rank is told the offset and the count of each copy that is wanted of it.
  std::vector<int> values(ranks.size());
  std::vector<int> words(ranks.size());
  for (const Copy& copy : copies) {
    if (copy.from.rank == ranks.rank()) continue;
    values[copy.from.rank] += copy.count;
    words[copy.from.rank] += 2;
  }
  auto* const memory = device == Device::cuda ? cuda_part<Card>().pinned : memory_of(device);
  plan_ = std::make_shared<Plan>(Plan{{values, memory},
                                      {asked_of_me(ranks, values), memory},
                                      CopyList(device),
                                      CopyList(device),
                                      CopyList(device)});
  Plan& plan = *plan_;
  Messages<std::uint64_t> wanted(words, memory_of(Device::cpu));
  Messages<std::uint64_t> asked(asked_of_me(ranks, words), memory_of(Device::cpu));
  values = plan.received.firsts;
  words = wanted.firsts;
  for (const auto& [from, to, count] : copies) {
    if (from.rank == ranks.rank()) {
      plan.own.add(from.offset, to, count);
      continue;
    }
    plan.unpack.add(values[from.rank], to, count);
    values[from.rank] += count;
    wanted.values[words[from.rank]++] = from.offset;
    wanted.values[words[from.rank]++] = count;
  }
  MPI_Alltoallv(wanted.values.data(), wanted.counts.data(), wanted.firsts.data(), MPI_UINT64_T,
                asked.values.data(), asked.counts.data(), asked.firsts.data(), MPI_UINT64_T,
                ranks.handle());
  for (std::size_t k = 0, next = 0; k < asked.values.size(); next += asked.values[k + 1], k += 2)
    plan.pack.add(asked.values[k], next, asked.values[k + 1]);
  for (CopyList* list : {&plan.own, &plan.pack, &plan.unpack}) list->finish();
}

void Exchange::operator()(const double* source, double* target) const {
  auto& [received, sent, own, pack, unpack] = *plan_;
  std::vector<MPI_Request> requests;
  ranks_.traffic().messages += std::ssize(received.peers);
  ranks_.traffic().message_bytes += static_cast<long>(sizeof(double) * received.values.size());
  pack(source, sent.values.data());
  if (!sent.peers.empty()) wait_for(device_);
  for (const int rank : received.peers) {
    MPI_Irecv(&received.values[received.firsts[rank]], received.counts[rank], MPI_DOUBLE, rank, 0,
              ranks_.handle(), &requests.emplace_back());
  }
  for (const int rank : sent.peers) {
    MPI_Isend(&sent.values[sent.firsts[rank]], sent.counts[rank], MPI_DOUBLE, rank, 0,
              ranks_.handle(), &requests.emplace_back());
  }
  own(source, target);
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  unpack(received.values.data(), target);
  wait_for(device_);
}

}  // namespace mirrorflow
