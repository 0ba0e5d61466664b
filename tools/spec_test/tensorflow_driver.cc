#include <algorithm>
#include <charconv>
#include <filesystem>

#include "deputy/data/text.h"
#include "deputy/drivers/drivers.h"
#include "deputy/drivers/saved_model.h"
#include "deputy/drivers/tensorflow_api.h"
#include "deputy/drivers/values.h"
#include "deputy/platform/mapped_file.h"

namespace deputy::drivers {
namespace {

// By TF_DataType.
std::optional<ElementType> element_type(int type) {
  using enum ElementType;
  switch (type) {
    case 1: return float32;
    case 2: return float64;
    case 3: return int32;
    case 4: return uint8;
    case 5: return int16;
    case 6: return int8;
    case 7: return string;
    case 8: return complex64;
    case 9: return int64;
    case 10: return boolean;
    case 14: return bfloat16;
    case 17: return uint16;
    case 18: return complex128;
    case 19: return float16;
    case 22: return uint32;
    case 23: return uint64;
    default: return std::nullopt;
  }
}

// With -1 where any size will do. None if any rank will.
using Pattern = std::optional<std::vector<int64_t>>;

class TensorFlowDriver final : public Driver {
 public:
  TensorFlowDriver(tf::Api api, TensorFlowOptions options)
      : api_(std::move(api)), options_(std::move(options)), status_(own(api_.NewStatus(), api_.DeleteStatus)) {}

 private:
  // Of the last call that took status_.
  Status check(std::string_view action) const {
    DEPUTY_REQUIRE(api_.GetCode(status_.get()) == 0, "TensorFlow cannot {}: {}", action,
                   join(data::split(data::trim(api_.Message(status_.get())), "\n"), " "));
    return {};
  }

  void keep(tf::Session* session) {
    session_ = own(session, [this](tf::Session* old) { api_.DeleteSession(old, status_.get()); });
  }

  Result<SavedSignature> open_saved_model(const std::string& folder, const std::string& signature,
                                          const tf::SessionOptions* options) {
    DEPUTY_REQUIRE(options_.inputs.empty() && options_.outputs.empty(),
                   "{} is a SavedModel, which has signatures in place of input and output layers", folder);
    const char* const tag = "serve";
    const auto meta_graph = own(api_.NewBuffer(), api_.DeleteBuffer);
    keep(api_.LoadSessionFromSavedModel(options, nullptr, folder.c_str(), &tag, 1, graph_.get(), meta_graph.get(),
                                        status_.get()));
    DEPUTY_TRY(check(format("load {} as a SavedModel", folder)));
    const std::vector<SavedSignature> signatures = DEPUTY_TRY(
        read_signatures({static_cast<const char*>(meta_graph->data), meta_graph->length}).within("{}", folder));
    DEPUTY_REQUIRE(!signatures.empty(), "{} was saved without signatures", folder);
    std::vector<std::string> keys;
    for (const SavedSignature& each : signatures) keys.push_back(each.key);
    const std::string key = DEPUTY_TRY(choose_signature(keys, signature));
    return *std::ranges::find(signatures, key, &SavedSignature::key);
  }

  std::vector<Layer> placeholders() const {
    std::vector<Layer> layers;
    size_t position = 0;
    while (tf::Operation* operation = api_.GraphNextOperation(graph_.get(), &position)) {
      if (std::string_view(api_.OperationOpType(operation)) != "Placeholder") continue;
      layers.push_back({api_.OperationName(operation), api_.OperationName(operation)});
    }
    return layers;
  }

  // The layers stand for whichever signature was asked for, so that a converted model's spec can be replayed here.
  Result<SavedSignature> open_graph_def(const std::string& path, const tf::SessionOptions* options) {
    const auto file = DEPUTY_TRY(MappedFile::open(path));
    const tf::Buffer buffer{file->bytes().data(), file->bytes().size(), nullptr};
    const auto import_options = own(api_.NewImportGraphDefOptions(), api_.DeleteImportGraphDefOptions);
    api_.GraphImportGraphDef(graph_.get(), &buffer, import_options.get(), status_.get());
    DEPUTY_TRY(check(format("read {} as a binary GraphDef", path)));
    DEPUTY_REQUIRE(!options_.outputs.empty(), "{} is a GraphDef, so its output layers must be named", path);
    keep(api_.NewSession(graph_.get(), options, status_.get()));
    DEPUTY_TRY(check("start a session"));
    return SavedSignature{"", options_.inputs.empty() ? placeholders() : options_.inputs, options_.outputs};
  }

  Result<tf::Endpoint> find_endpoint(const std::string& tensor) const {
    DEPUTY_REQUIRE(!tensor.empty(), "it is not one dense tensor");
    const size_t colon = tensor.rfind(':');
    const std::string node = tensor.substr(0, colon);
    tf::Endpoint endpoint{api_.GraphOperationByName(graph_.get(), node.c_str()), 0};
    DEPUTY_REQUIRE(endpoint.operation, "the graph has no node '{}'", node);
    const char* end = tensor.data() + tensor.size();
    if (colon != std::string::npos) {
      const auto parsed = std::from_chars(tensor.data() + colon + 1, end, endpoint.index);
      DEPUTY_REQUIRE(parsed.ec == std::errc() && parsed.ptr == end, "'{}' is not of the form node:0", tensor);
    }
    const int count = api_.OperationNumOutputs(endpoint.operation);
    DEPUTY_REQUIRE(endpoint.index >= 0 && endpoint.index < count, "node '{}' has {}", node, count_of(count, "output"));
    return endpoint;
  }

  Result<Pattern> pattern_of(tf::Endpoint endpoint) const {
    const int rank = api_.GraphGetTensorNumDims(graph_.get(), endpoint, status_.get());
    DEPUTY_TRY(check("tell its rank"));
    if (rank < 0) return Pattern();
    std::vector<int64_t> dims(rank);
    api_.GraphGetTensorShape(graph_.get(), endpoint, dims.data(), rank, status_.get());
    DEPUTY_TRY(check("tell its shape"));
    return dims;
  }

  // An open dimension starts as 1, as it does in a converted model.
  Result<Port> add_port(const Layer& layer, std::vector<tf::Endpoint>& endpoints) const {
    const tf::Endpoint endpoint = endpoints.emplace_back(DEPUTY_TRY(find_endpoint(layer.tensor)));
    const int number = api_.OperationOutputType(endpoint);
    const std::optional<ElementType> type = element_type(number);
    DEPUTY_REQUIRE(type, "a spec cannot hold values of TensorFlow's type {}", number);
    std::vector<int64_t> dims = DEPUTY_TRY(pattern_of(endpoint)).value_or(std::vector<int64_t>());
    std::ranges::replace(dims, -1, 1);
    const auto checked_shape = DEPUTY_TRY(Shape::checked(dims));
    return Port{layer.name, layer.tensor, *type, checked_shape};
  }

  Result<Loaded> load(const std::string& path, const std::string& signature) override {
    session_.reset();
    feeds_.clear();
    fetches_.clear();
    graph_ = own(api_.NewGraph(), api_.DeleteGraph);
    const auto options = own(api_.NewSessionOptions(), api_.DeleteSessionOptions);
    const std::string config = session_config(options_.threads);
    api_.SetConfig(options.get(), config.data(), config.size(), status_.get());
    DEPUTY_TRY(check("take its options"));

    std::filesystem::path place = path;
    if (place.filename() == "saved_model.pb") place.replace_filename(".");
    std::error_code ignored;
    const SavedSignature layers =
        DEPUTY_TRY(std::filesystem::is_directory(place, ignored) ? open_saved_model(place, signature, options.get())
                                                                 : open_graph_def(path, options.get()));
    Loaded loaded{layers.key};
    for (const Layer& layer : layers.inputs) {
      loaded.inputs.push_back(DEPUTY_TRY(add_port(layer, feeds_).within("input '{}'", layer.name)));
    }
    for (const Layer& layer : layers.outputs) {
      loaded.outputs.push_back(DEPUTY_TRY(add_port(layer, fetches_).within("output '{}'", layer.name)));
    }
    return loaded;
  }

  // A session takes any shape, and may then compute nonsense on a graph that was optimized for the declared one.
  Status resize(int input, const Shape& shape) override {
    const Pattern pattern = DEPUTY_TRY(pattern_of(feeds_[input]));
    const auto fits = [](int64_t wanted, int64_t dim) { return wanted == -1 || wanted == dim; };
    DEPUTY_REQUIRE(!pattern || std::ranges::equal(*pattern, shape, fits), "input '{}' takes [{}], not {}",
                   inputs()[input].name, join(*pattern), shape);
    return {};
  }

  std::span<tf::String> strings_of(const tf::Tensor* tensor) const {
    return {static_cast<tf::String*>(api_.TensorData(tensor)), api_.TensorByteSize(tensor) / sizeof(tf::String)};
  }

  Result<Owned<tf::Tensor>> to_tensor(const data::Array& array, tf::Endpoint feed) const {
    const bool has_strings = array.type == ElementType::string;
    const auto strings = has_strings ? DEPUTY_TRY(unpack_strings(array)) : std::vector<std::string_view>();
    const std::vector<int64_t> dims(array.shape.begin(), array.shape.end());
    tf::Tensor* tensor = api_.AllocateTensor(api_.OperationOutputType(feed), dims.data(), array.shape.rank(),
                                             has_strings ? strings.size() * sizeof(tf::String) : array.bytes.size());
    DEPUTY_REQUIRE(tensor, "TensorFlow cannot allocate {}{}", array.type, array.shape);
    if (!has_strings) {
      std::ranges::copy(array.bytes, static_cast<std::byte*>(api_.TensorData(tensor)));
      return own(tensor, api_.DeleteTensor);
    }
    for (size_t i = 0; i < strings.size(); ++i) {
      api_.StringInit(&strings_of(tensor)[i]);
      api_.StringCopy(&strings_of(tensor)[i], strings[i].data(), strings[i].size());
    }
    return own(tensor, [this](tf::Tensor* old) {
      for (tf::String& string : strings_of(old)) api_.StringDealloc(&string);
      api_.DeleteTensor(old);
    });
  }

  Result<data::Array> to_array(const tf::Tensor* tensor, ElementType type) const {
    std::vector<int64_t> dims;
    for (int axis = 0; axis < api_.NumDims(tensor); ++axis) dims.push_back(api_.Dim(tensor, axis));
    const Shape shape = DEPUTY_TRY(Shape::checked(dims));
    if (type != ElementType::string) {
      const auto* data = static_cast<const std::byte*>(api_.TensorData(tensor));
      return data::Array{type, shape, {data, data + api_.TensorByteSize(tensor)}};
    }
    std::vector<std::string_view> strings;
    for (const tf::String& string : strings_of(tensor)) {
      strings.emplace_back(api_.StringGetDataPointer(&string), api_.StringGetSize(&string));
    }
    return pack_strings(strings, shape);
  }

  Result<std::vector<Output>> run(const std::vector<data::Array>& values) override {
    std::vector<Owned<tf::Tensor>> owned;
    std::vector<tf::Tensor*> fed;
    for (size_t i = 0; i < values.size(); ++i) {
      fed.push_back(owned.emplace_back(DEPUTY_TRY(to_tensor(values[i], feeds_[i]))).get());
    }
    std::vector<tf::Tensor*> fetched(fetches_.size());
    api_.SessionRun(session_.get(), nullptr, feeds_.data(), fed.data(), static_cast<int>(fed.size()), fetches_.data(),
                    fetched.data(), static_cast<int>(fetched.size()), nullptr, 0, nullptr, status_.get());
    for (tf::Tensor* tensor : fetched) owned.push_back(own(tensor, api_.DeleteTensor));
    DEPUTY_TRY(check("run the model"));
    std::vector<Output> results;
    for (size_t i = 0; i < fetched.size(); ++i) {
      const Port& port = outputs()[i];
      results.push_back({DEPUTY_TRY(to_array(fetched[i], port.type).within("output '{}'", port.name))});
    }
    return results;
  }

  tf::Api api_;
  TensorFlowOptions options_;
  Owned<tf::Status> status_;
  Owned<tf::Graph> graph_;
  Owned<tf::Session> session_;
  std::vector<tf::Endpoint> feeds_;
  std::vector<tf::Endpoint> fetches_;
};

}  // namespace

Result<std::unique_ptr<Driver>> make_tensorflow_driver(const std::string& library, TensorFlowOptions options) {
  tf::Api api{DEPUTY_TRY(Library::open(library))};
  DEPUTY_TRY(api.library.check_complete("TensorFlow's C API"));
  return std::make_unique<TensorFlowDriver>(std::move(api), std::move(options));
}

}  // namespace deputy::drivers
