#pragma once

#include <map>
#include <string>
#include <string_view>

#include "formula/graph.hpp"

namespace mirrorflow::formula {

using Variables = std::map<std::string, int, std::less<>>;  ///< the node of each name

/// A formula as it was read.
struct Tree {
  std::string text;
  Graph graph;
  Variables variables;
  std::vector<int> coordinates;  ///< the variables' nodes in their order, without the time
  int root = 0;
};

/// Adds the text's nodes to the graph, and returns that of the whole. Throws InputError.
int parse(std::string_view text, const Variables& variables, Graph& graph);

}  // namespace mirrorflow::formula
