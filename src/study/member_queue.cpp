#include "study/member_queue.hpp"

#include <fcntl.h>

#include <cerrno>

namespace mirrorflow {
namespace {

constexpr const char* place = ".queue/";

std::string name_of(std::size_t member) { return place + std::to_string(member); }

}  // namespace

MemberQueue::MemberQueue(OutputFolder& folder, std::size_t members) : folder_(folder) {
  clear();  // what a killed job has left
  std::vector<std::string> names(members);
  for (std::size_t k = 0; k < members; ++k) names[k] = name_of(k);
  folder_.claim(names);
}

bool MemberQueue::take(std::size_t member) const {
  const std::filesystem::path path = folder_.path() / name_of(member);
  const Descriptor file(path, O_WRONLY | O_CREAT | O_EXCL);
  if (file.number() < 0 && errno != EEXIST) fail_to_write(path);
  return file.number() >= 0;
}

void MemberQueue::clear() {
  folder_.remove_if([](const std::string& name) { return name.starts_with(place); });
}

}  // namespace mirrorflow
