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

  void add(std::size_t from, std::size_t to) {
    if (!made_.empty()) {
      Stretch& last = made_.back();
      if (from == last.from + last.count && to == last.to + last.count &&
          (device_ == Device::cpu || last.count < 4)) {
        ++last.count;
        return;
      }
    }
    made_.push_back({from, to, 1});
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
struct Messages {
  Messages(std::vector<int> each, Device device)
      : counts(std::move(each)),
        firsts(counts.size()),
        values(std::reduce(counts.begin(), counts.end()),
               device == Device::cuda ? cuda_part<CardBuffers>().pinned() : memory_of(device)) {
    std::exclusive_scan(counts.begin(), counts.end(), firsts.begin(), 0);
    for (int rank = 0; rank < std::ssize(counts); ++rank) {
      if (counts[rank] > 0) peers.push_back(rank);
    }
  }

  std::vector<int> counts;
  std::vector<int> firsts;
  std::vector<int> peers;
  std::pmr::vector<double> values;
};

}  // namespace

struct Exchange::Plan {
  Messages received;
  Messages sent;
  CopyList own, pack, unpack;
  std::vector<MPI_Request> requests{};
};

Exchange::Exchange(const Communicator& ranks, const std::vector<Copy>& copies, Device device)
    : ranks_(ranks), device_(device) {
  std::vector<int> wanted(ranks.size());
  std::vector<int> asked(ranks.size());
  for (const Copy& copy : copies) wanted[copy.from.rank] += copy.from.rank != ranks.rank() ? 1 : 0;
  MPI_Alltoall(wanted.data(), 1, MPI_INT, asked.data(), 1, MPI_INT, ranks.handle());
  plan_ = std::make_shared<Plan>(Plan{
      {wanted, device}, {asked, device}, CopyList(device), CopyList(device), CopyList(device)});
  Plan& plan = *plan_;

  std::vector<std::uint64_t> theirs(plan.received.values.size());
  std::vector<int> next = plan.received.firsts;
  for (const Copy& copy : copies) {
    if (copy.from.rank == ranks.rank()) {
      plan.own.add(copy.from.offset, copy.to);
    } else {
      plan.unpack.add(next[copy.from.rank], copy.to);
      theirs[next[copy.from.rank]++] = copy.from.offset;
    }
  }
  std::vector<std::uint64_t> mine(plan.sent.values.size());
  MPI_Alltoallv(theirs.data(), wanted.data(), plan.received.firsts.data(), MPI_UINT64_T,
                mine.data(), asked.data(), plan.sent.firsts.data(), MPI_UINT64_T, ranks.handle());
  for (std::size_t k = 0; k < mine.size(); ++k) plan.pack.add(mine[k], k);
  for (CopyList* list : {&plan.own, &plan.pack, &plan.unpack}) list->finish();
}

void Exchange::begin(const double* source, double* target) const {
  auto& [received, sent, own, pack, unpack, requests] = *plan_;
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
}

void Exchange::end(double* target) const {
  std::vector<MPI_Request>& requests = plan_->requests;
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  requests.clear();
  plan_->unpack(plan_->received.values.data(), target);
  wait_for(device_);
}

}  // namespace mirrorflow
