// Finds few layers to keep in a wider type, so that the error is within the budget. It ranks the layers by the error
// that each makes alone, and bisects for the number of the worst that must be wider. Then it tries to quantize each of
// those again, and does so wherever the budget is still met.
#include <cmath>

#include "deputy/format/writer.h"
#include "deputy/quantize/choose/rules.h"
#include "deputy/quantize/evaluate/candidate.h"

namespace deputy::quantize {
namespace {

class BudgetSearch {
 public:
  BudgetSearch(const Job& job, const Request& request, const OutputComparator* comparator,
               const Environment& environment)
      : job_(job), request_(request), comparator_(comparator), environment_(environment) {
    outcome_.is_metric = request.metric.has_value();
    outcome_.bound = request.metric ? request.metric->at_least : *request.specs.max_error;
  }

  Result<std::pair<Raised, BudgetOutcome>> run() {
    Raised raised;
    outcome_.before = DEPUTY_TRY(score_of(raised));
    if (!meets(outcome_.before)) {
      DEPUTY_TRY(find_widenable_layers());
      DEPUTY_TRY(rank());
      raised = DEPUTY_TRY(fewest_worst_layers());
      if (meets(DEPUTY_TRY(score_of(raised)))) DEPUTY_TRY(drop_unneeded(raised));
    }
    outcome_.after = DEPUTY_TRY(score_of(raised));
    outcome_.met = meets(outcome_.after);
    outcome_.raised_layers = static_cast<int>(raised.size());
    return std::pair{raised, outcome_};
  }

 private:
  bool meets(double value) const { return outcome_.is_metric ? value >= outcome_.bound : value <= outcome_.bound; }
  Form widest() const { return job_.specs.allow_float ? Form::float32 : Form::int16; }

  bool has_int16(const Place& place) const {
    const OpCode code = job_.source.graphs[place.graph].node(place.index).code;
    return job_.specs.mode() == "int8" && rule_for(code)->has_int16 && caveat_for(code, ElementType::int16).empty();
  }

  Result<double> error_of(const Raised& raised) {
    ++outcome_.evaluations;
    double worst = 0;
    for (const OutputError& output : DEPUTY_TRY(comparator_->compare(DEPUTY_TRY(make_candidate(job_, raised)).model)))
      worst = std::max(worst, output.deviation.relative_error());
    return worst;
  }

  Result<double> score_of(const Raised& raised) {
    if (const auto known = scores_.find(raised); known != scores_.end()) return known->second;
    if (!request_.metric) return scores_[raised] = DEPUTY_TRY(error_of(raised));
    ++outcome_.evaluations;
    const AlignedBuffer file = DEPUTY_TRY(write_model(DEPUTY_TRY(make_candidate(job_, raised)).model));
    const double score = DEPUTY_TRY(request_.metric->score(file.bytes()));
    DEPUTY_REQUIRE(!std::isnan(score), "the metric gave NaN");
    return scores_[raised] = score;
  }

  // A node that only moves values follows its neighbours, unless it is where values are first rounded or are mixed.
  Status find_widenable_layers() {
    for (const Layer& layer : DEPUTY_TRY(make_candidate(job_, {})).layers) {
      const FloatGraph& graph = job_.source.graphs[layer.place.graph];
      const Node& node = graph.node(layer.place.index);
      const auto is_computed = [&](int t) { return graph.is_float(t) && graph.writers[t] != kAbsent; };
      const bool follows = is_integer(layer.form) && rule_for(node.code)->kind == Kind::shared_scale &&
                           std::ranges::count_if(node.inputs, is_computed) == 1;
      if (layer.form != Form::float32 && layer.form != widest() && !follows &&
          (job_.specs.allow_float || has_int16(layer.place)))
        ranked_.push_back(layer.place);
    }
    return {};
  }

  Raised first(size_t count) const {
    Raised raised;
    for (size_t i = 0; i < count; ++i) raised[ranked_[i]] = widest();
    return raised;
  }

  Status rank() {
    std::map<Place, double> harm;
    for (const Place& place : ranked_) {
      Raised others = first(ranked_.size());
      others.erase(place);
      harm[place] = comparator_ != nullptr ? DEPUTY_TRY(error_of(others)) : -DEPUTY_TRY(score_of(others));
      DEPUTY_TRY(environment_.note("ranking layers", static_cast<int>(harm.size()), static_cast<int>(ranked_.size())));
    }
    std::ranges::stable_sort(ranked_, std::greater(), [&](const Place& place) { return harm[place]; });
    return {};
  }

  Result<Raised> fewest_worst_layers() {
    size_t too_few = 0, enough = ranked_.size();
    if (!meets(DEPUTY_TRY(score_of(first(enough))))) return first(enough);
    while (enough - too_few > 1) {
      const size_t middle = (too_few + enough) / 2;
      (meets(DEPUTY_TRY(score_of(first(middle)))) ? enough : too_few) = middle;
    }
    return first(enough);
  }

  Status drop_unneeded(Raised& raised) {
    const std::vector<Place> least_first(ranked_.rend() - std::ssize(raised), ranked_.rend());
    const int total = 2 * static_cast<int>(least_first.size());
    int done = 0;
    for (const bool to_int16 : {false, true}) {
      for (const Place& place : least_first) {
        DEPUTY_TRY(environment_.note("giving back layers", ++done, total));
        if (!raised.contains(place) || (to_int16 && !has_int16(place))) continue;
        Raised fewer = raised;
        fewer.erase(place);
        if (to_int16) fewer[place] = Form::int16;
        if (meets(DEPUTY_TRY(score_of(fewer)))) raised = std::move(fewer);
      }
    }
    return {};
  }

  const Job& job_;
  const Request& request_;
  const OutputComparator* comparator_;
  const Environment& environment_;
  BudgetOutcome outcome_;
  std::vector<Place> ranked_;
  std::map<Raised, double> scores_;
};

}  // namespace

Result<std::pair<Raised, BudgetOutcome>> meet_budget(const Job& job, const Request& request,
                                                     const OutputComparator* comparator,
                                                     const Environment& environment) {
  return BudgetSearch(job, request, comparator, environment).run();
}

}  // namespace deputy::quantize
