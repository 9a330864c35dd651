#include "core/device.hpp"

#include <dlfcn.h>

#include "core/communicator.hpp"
#include "core/failure.hpp"
#include "core/text.hpp"

namespace mirrorflow {

const void* cuda_symbol(const char* name) {
  void* library = dlopen("libmirrorflow_cuda.so", RTLD_NOW);
  const void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol != nullptr) return symbol;
  throw Refusal(
      Code::unsupported,
      "the device \"cuda\" needs a build with -DMIRRORFLOW_CUDA=ON, and NVIDIA's libraries ({})",
      dlerror());
}

Device open_device(const std::string& name, const Communicator& ranks) {
  if (name == "cpu") return Device::cpu;
  if (name != "cuda")
    throw Refusal(Code::unsupported, "the device is \"cpu\" or \"cuda\", not \"{}\"",
                  excerpt(name));
  const std::pair<int, int> on_node = ranks.place_on_node();
  ranks.agree([&] { cuda_part<Card>().open(on_node.first, on_node.second); });
  return Device::cuda;
}

void require_card_memory(double mine, const std::string& setting, const Communicator& ranks) {
  ranks.agree([&] {
    const double room = cuda_part<Card>().bytes_for_rank();
    if (mine <= room) return;
    throw Refusal(Code::over_limit,
                  "{} needs about {:.2g} GB of memory for a rank that has {:.2g} GB of its "
                  "card.\nUse more cards, or the device \"cpu\"",
                  setting, mine / 1e9, room / 1e9);
  });
}

}  // namespace mirrorflow
