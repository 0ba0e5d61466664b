// Records real conversations, and plays damaged copies to each end. $DEPUTY_FUZZ_ROUNDS multiplies their number.
#include <fcntl.h>
#include <sys/mman.h>

#include <fstream>
#include <random>

#include "deputy/registry/options.h"
#include "deputy/remote/server/server.h"
#include "workers.h"

namespace deputy::test {
namespace {

remote::LoadResult load_built_in(const remote::Hello& hello) {
  const DeputyBackend* table = must(Registry().find_backend(hello.backend));
  return remote::LoadedBackend{table, must(option_values(*table, {}))};
}

class Protocol : public Workers {
 protected:
  struct Conversation {
    std::shared_ptr<const Model> model;
    std::string from_host;
    std::string from_worker;
  };

  Protocol() { std::filesystem::create_directories(folder_); }
  ~Protocol() override { std::filesystem::remove_all(folder_); }

  static int rounds(int usual) {
    const char* factor = std::getenv("DEPUTY_FUZZ_ROUNDS");
    return usual * (factor != nullptr ? std::stoi(factor) : 1);
  }

  static void use(Interpreter& interpreter) {
    for (const unsigned seed : {1, 2}) static_cast<void>(run(interpreter, random_inputs(interpreter.model(), seed)));
  }

  Conversation record(const std::shared_ptr<const Model>& model, const std::string& backend) const {
    use(*start(model, format("{0}:via='sh -c \"tee {1}/in | {2} | tee {1}/out\"',reference", backend, folder_,
                             ERRATIC_WORKER)));
    const auto read = [&](const char* name) {
      return (std::ostringstream() << std::ifstream(folder_ + name).rdbuf()).str();
    };
    return {model, read("/in"), read("/out")};
  }

  std::unique_ptr<Interpreter> replay(const Conversation& conversation, const std::string& answers) const {
    std::ofstream(folder_ + "/answers") << answers;
    auto interpreter = create_interpreter(
        conversation.model, {.backends = format("cpu:via='{} replay {}/answers'", ERRATIC_WORKER, folder_),
                             .on_event = [](const Event&) {}});
    if (interpreter.ok()) use(**interpreter);
    return interpreter.ok() ? std::move(*interpreter) : nullptr;
  }

  static Status serve(const std::string& requests) {
    const int input = memfd_create("requests", 0), output = open("/dev/null", O_WRONLY);
    EXPECT_EQ(pwrite(input, requests.data(), requests.size(), 0), std::ssize(requests));
    remote::Channel channel(Stream(input, output));
    const Status status = remote::serve(channel, nullptr, load_built_in);
    close(input);
    close(output);
    return status;
  }

  // Most fields are integers of 4 bytes, and most faults lie at their edges.
  std::string damaged(std::string stream, size_t first) {
    constexpr int32_t kEdges[] = {-2, -1, 0, 1, 2, 3, 5, 8, 9, 64, 65536, INT32_MAX, INT32_MIN};
    for (size_t count = 1 + random_() % 2; count > 0; --count) {
      const size_t at = first + random_() % (stream.size() - first - sizeof(int32_t));
      if (random_() % 3 == 0) {
        stream[at] = static_cast<char>(stream[at] ^ 1 << random_() % 8);
      } else {
        std::memcpy(&stream[at], &kEdges[random_() % std::size(kEdges)], sizeof(int32_t));
      }
    }
    return random_() % 16 == 0 ? stream.substr(0, first + random_() % (stream.size() - first)) : stream;
  }

  std::string folder_ = format("{}deputy-protocol-{}", testing::TempDir(), getpid());
  std::mt19937 random_{1};
};

TEST_F(Protocol, TheWorkerSurvivesAnyHost) {
  int refused = 0, total = 0;
  for (const Conversation& conversation : {record(remembering(), "cpu"), record(remembering(), "reference"),
                                           record(searching(), "reference"), record(searching(), "cpu")}) {
    ASSERT_OK(serve(conversation.from_host));
    const size_t after_hello = conversation.from_host.find("DpWk", 1);  // which may name any library
    for (int i = 0; i < rounds(400); ++i, ++total)
      refused += serve(damaged(conversation.from_host, after_hello)).ok() ? 0 : 1;
  }
  EXPECT_THAT(refused, testing::AllOf(testing::Gt(total / 10), testing::Lt(total)));
}

TEST_F(Protocol, TheHostSurvivesAnyWorker) {
  int fallbacks = 0;
  for (const Conversation& conversation : {record(remembering(), "cpu"), record(searching(), "reference")}) {
    EXPECT_THAT(replay(conversation, conversation.from_worker)->events(), testing::IsEmpty());
    for (int i = 0; i < rounds(40); ++i) {
      const auto interpreter = replay(conversation, damaged(conversation.from_worker, 0));
      fallbacks += interpreter && !interpreter->events().empty() ? 1 : 0;
    }
  }
  EXPECT_GT(fallbacks, 20);
}

TEST_F(Protocol, HeadersAreVersionedAndBoundedAndACutFallsBack) {
  const Conversation conversation = record(remembering(), "cpu");
  const auto with = [](std::string stream, size_t at, char value) { return stream.replace(at, 1, 1, value); };
  const auto complaint = [&](const std::string& answers) {
    return replay(conversation, answers)->events().at(0).message;
  };
  EXPECT_ERROR(serve(with(conversation.from_host, 4, 1)),
               "it speaks version 1 of the protocol, and this Deputy speaks 2");
  EXPECT_ERROR(serve(with(conversation.from_host, 13, 1)), "it announced a message of");
  EXPECT_THAT(complaint(with(conversation.from_worker, 4, 1)), testing::HasSubstr("speaks version 1"));
  EXPECT_THAT(complaint(with(conversation.from_worker, 12, 1)), testing::HasSubstr("it announced a message of"));

  const auto cut = replay(conversation, conversation.from_worker.substr(0, conversation.from_worker.size() / 2));
  EXPECT_THAT(cut->events().at(0).message, testing::HasSubstr("its worker"));
  ASSERT_OK(cut->reset_variables());
  EXPECT_EQ(must(run(*cut, random_inputs(*conversation.model, 3))),
            must(run(conversation.model, random_inputs(*conversation.model, 3))));
}

}  // namespace
}  // namespace deputy::test
