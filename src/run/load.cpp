// Reading a case on all ranks, of which only the root parses the tables.
#include <deque>

#include "case/case_file.hpp"
#include "run/earlier_run.hpp"
#include "run/run_case.hpp"
#include "tables/csv_table.hpp"

namespace mirrorflow {
namespace {

/// Gives every rank as many items as the root has.
template <class Container>
void match_size(Container& items, const Communicator& ranks) {
  items.resize(static_cast<std::size_t>(ranks.max(static_cast<double>(items.size()))));
}

void broadcast(CsvTable& table, const Communicator& ranks) {
  ranks.broadcast(table.file_name);
  ranks.broadcast(table.row_numbers);
  match_size(table.columns, ranks);
  std::vector counts{table.header_row, table.comments, table.skipped, table.incomplete};
  for (const CsvColumn& column : table.columns)
    counts.insert(counts.end(), {column.position, column.classes.size()});
  ranks.broadcast(counts);
  auto next = counts.begin();
  for (std::size_t* count : {&table.header_row, &table.comments, &table.skipped, &table.incomplete})
    *count = *next++;
  for (CsvColumn& column : table.columns) {
    column.position = *next++;
    column.classes.resize(*next++);
    ranks.broadcast(column.name);
    ranks.broadcast(column.values);
    for (std::string& word : column.classes) ranks.broadcast(word);
  }
}

}  // namespace

Case load_on_all(const std::filesystem::path& path, const std::vector<std::string>& overrides,
                 const CustomParts& parts, const Communicator& ranks) {
  Case problem;
  std::deque<CsvTable> tables;  // in the order in which the case asks for them
  CaseReaders readers{.earlier_run = read_earlier_run};
  readers.table = [&](const std::filesystem::path& file, const CsvOptions& options) {
    if (ranks.size() == 1) return read_csv(file, options);
    if (ranks.is_root()) return tables.emplace_back(read_csv(file, options));
    if (tables.empty()) throw InputError(path.string() + " is not the same file on every rank");
    CsvTable table = std::move(tables.front());
    tables.pop_front();
    return table;
  };
  ranks.on_root([&] { problem = load_case(path, overrides, parts, readers); });
  match_size(tables, ranks);
  for (CsvTable& table : tables) broadcast(table, ranks);
  ranks.agree([&] {
    if (!ranks.is_root()) problem = load_case(path, overrides, parts, readers);
  });
  return problem;
}

}  // namespace mirrorflow
