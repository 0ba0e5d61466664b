// Control flow and resources. The runtime runs these itself, so they have attributes here but no entry in the catalog.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// Inputs: a boolean, then those of both branches.
struct If {
  static constexpr Identity id{OpCode::if_, "IfOptions"};
  int then_graph = 0;
  int else_graph = 0;
  static constexpr auto fields =
      std::tuple{Field{"then_subgraph_index", &If::then_graph}, Field{"else_subgraph_index", &If::else_graph}};

  std::vector<int32_t> callees() const { return {then_graph, else_graph}; }
};

// Inputs: an int32 that picks a branch, or the last if it is out of range; then those of all branches.
struct Case {
  static constexpr Identity id{OpCode::stablehlo_case, "StablehloCaseOptions"};
  std::vector<int32_t> branches;
  static constexpr auto fields = std::tuple{Field{"branch_subgraph_indices", &Case::branches}};

  std::vector<int32_t> callees() const { return branches; }
};

// The body maps the loop's values to their next ones while the condition holds for them.
struct While {
  static constexpr Identity id{OpCode::while_, "WhileOptions"};
  int condition = 0;
  int body = 0;
  static constexpr auto fields =
      std::tuple{Field{"cond_subgraph_index", &While::condition}, Field{"body_subgraph_index", &While::body}};

  std::vector<int32_t> callees() const { return {condition, body}; }
};

// Runs a subgraph on the first invoke that reaches it.
struct CallOnce {
  static constexpr Identity id{OpCode::call_once, "CallOnceOptions"};
  int graph = 0;
  static constexpr auto fields = std::tuple{Field{"init_subgraph_index", &CallOnce::graph}};

  std::vector<int32_t> callees() const { return {graph}; }
};

// A named operator together with a subgraph that computes it. A backend may claim it whole.
struct Composite {
  static constexpr Identity id{OpCode::stablehlo_composite, "StableHLOCompositeOptions"};
  std::string name;
  int graph = 0;
  static constexpr auto fields =
      std::tuple{Field{"name", &Composite::name}, Field{"decomposition_subgraph_index", &Composite::graph}};

  std::vector<int32_t> callees() const { return {graph}; }
};

// Gives the handle of a variable that all subgraphs share by name.
struct VarHandle {
  static constexpr Identity id{OpCode::var_handle, "VarHandleOptions"};
  std::string container;
  std::string name;
  static constexpr auto fields =
      std::tuple{Field{"container", &VarHandle::container}, Field{"shared_name", &VarHandle::name}};
};

// Gives the handle of a table from int64 to strings, or from strings to int64.
struct Hashtable {
  static constexpr Identity id{OpCode::hashtable, "HashtableOptions"};
  int table = 0;
  ElementType key_type = ElementType::float32;
  ElementType value_type = ElementType::float32;
  static constexpr auto fields =
      std::tuple{Field{"table_id", &Hashtable::table}, Field{"key_dtype", &Hashtable::key_type},
                 Field{"value_dtype", &Hashtable::value_type}};
};

bool calls_subgraphs(const Node& node);

// The subgraphs that a node may run.
Result<std::vector<int32_t>> callees_of(const Node& node);

}  // namespace deputy::ops
