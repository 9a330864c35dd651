#include "study/sweep_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <unordered_map>

#include "core/text.hpp"
#include "output/history.hpp"

namespace mirrorflow {
namespace {

/// A spreadsheet would evaluate a formula that starts with a sign, so that keeps TOML's quotes.
std::string field_of(const std::string& text) {
  return csv_field(text.find_first_of("=+-@") == 0 && !to_number(text) ? '"' + text + '"' : text);
}

/// The columns after the keys, in the order in which they first came.
class Header {
 public:
  std::size_t place(const std::string& name) {
    const auto [found, added] = places_.emplace(name, names_.size());
    if (added) names_.push_back(name);
    return found->second;
  }
  std::size_t size() const { return names_.size(); }

  /// `step` is an option of a training, and also a column of its history.
  std::string line(std::string first, const Variants& variants) const {
    for (const std::string& key : variants.keys) first += ',' + field_of(key);
    for (const std::string& name : names_)
      first += ',' + name + (std::ranges::count(variants.keys, name) > 0 ? "_count" : "");
    return first + '\n';
  }

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> places_;
};

std::string with_commas(const std::vector<std::string>& fields) {
  std::string text;
  for (const std::string& field : fields) text += ',' + field_of(field);
  return text;
}

Columns final_row(const Json& summary) {
  Columns row;
  const auto add = [&](const Json& object, const char* suffix) {
    for (const auto& [name, value] : object.items())
      row.emplace_back(name + suffix, value.is_number() ? value.get<double>() : NAN);
  };
  add(summary.at("final"), "");
  row.emplace_back("seconds", summary.at("solve_seconds"));
  add(summary.value("errors", Json::object()), "_error");
  return row;
}

}  // namespace

std::string sweep_table(const Variants& variants, const MemberSummaries& members) {
  Header header;
  std::vector<Columns> rows;
  for (const auto& member : members) {
    for (const auto& column : rows.emplace_back(final_row(member.second)))
      header.place(column.first);
  }
  if (rows.empty()) {
    for (const auto& column : columns_of({.mean = {0, 0}, .covariance = {0, 0, 0, 0}}))
      header.place(column.first);
    header.place("seconds");
  }
  std::string text = header.line("folder,label", variants);
  auto row = rows.begin();
  for (const auto& member : members) {
    const Variants::Variant& variant = variants.all[member.first];
    std::vector<std::string> fields(header.size());
    for (const auto& [name, value] : *row++)
      fields[header.place(name)] = std::isnan(value) ? "" : fmt::format("{}", value);
    text += field_of(variant.folder) + ',' + field_of(variant.label) + with_commas(variant.values) +
            with_commas(fields) + '\n';
  }
  return text;
}

void write_histories(const std::filesystem::path& folder, const Variants& variants,
                     const MemberSummaries& members) {
  Header header;
  const auto open = [&](const Variants::Variant& variant, std::vector<std::size_t>& places) {
    std::ifstream history(folder / variant.folder / History::name);
    places.clear();
    if (std::string line; std::getline(history, line)) {
      for (const std::string& name : split(line, ',')) places.push_back(header.place(name));
    }
    return history;
  };
  std::vector<std::size_t> places;
  for (const auto& member : members) open(variants.all[member.first], places);

  const std::filesystem::path path = folder / histories_name;
  FileWriter file(draft_of(path), FileWriter::replace);
  std::string text = header.line("folder", variants);
  for (const auto& member : members) {
    const Variants::Variant& variant = variants.all[member.first];
    const std::string keys = field_of(variant.folder) + with_commas(variant.values);
    std::ifstream history = open(variant, places);
    for (std::string line; std::getline(history, line);) {
      std::vector<std::string> values = split(line, ',');
      std::vector<std::string> fields(header.size());
      for (std::size_t c = 0; c < std::min(values.size(), places.size()); ++c)
        fields[places[c]] = std::move(values[c]);
      text += keys + with_commas(fields) + '\n';
      if (text.size() > 1 << 20) file.write(std::exchange(text, {}));
    }
  }
  file.write(text);
  file.sync();
  std::filesystem::rename(draft_of(path), path);
}

}  // namespace mirrorflow
