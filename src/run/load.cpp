// Reading a case on all ranks, of which only the root opens the case file and parses the tables.
#include "input/case_file.hpp"
#include "input/input_files.hpp"
#include "run/earlier_run.hpp"
#include "run/run_case.hpp"

namespace mirrorflow {

Case load_on_all(const std::filesystem::path& path, const std::vector<std::string>& overrides,
                 const CustomParts& parts, const Communicator& ranks, Device device,
                 InputFiles* kept) {
  InputFiles once;
  InputFiles& files = kept != nullptr ? *kept : once;
  files.keeps_tables = kept != nullptr || (ranks.size() > 1 && ranks.is_root());
  const CaseReaders readers{&files, read_earlier_run};
  Case problem;
  ranks.on_root([&] { problem = load_case(path, overrides, parts, readers); });
  files.broadcast(ranks);
  ranks.agree([&] {
    if (!ranks.is_root()) problem = load_case(path, overrides, parts, readers);
  });
  problem.device = device;
  return problem;
}

}  // namespace mirrorflow
