// The interfaces that a source is written against: Source, as the session drives it, and the
// fan-out of CUPTI's callbacks.

#include <cupti_driver_cbid.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <semaphore>

#include "base/format.h"
#include "collector/guard.h"
#include "collector/session.h"
#include "support/command.h"

namespace warpmeter::test {
namespace {

using collector::LoadedCupti;
using collector::Session;
using collector::SessionContext;
using collector::Subscription;

constexpr CUpti_CallbackId launch_id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel;

// A CUPTI whose callback API is under the test's control.
struct ScriptedCupti : nvidia::Cupti {
  static inline CUpti_CallbackFunc subscriber = nullptr;
  static inline void* subscriber_data = nullptr;
  static inline std::vector<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> enabled;

  ScriptedCupti() : Cupti{nvidia::SharedLibrary(built("tests/fakes/libcupti.so.13"))} {
    subscriber = nullptr;
    enabled.clear();
    subscribe = [](CUpti_SubscriberHandle* /*handle*/, CUpti_CallbackFunc callback, void* data) {
      if (subscriber != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
      subscriber = callback;
      subscriber_data = data;
      return CUPTI_SUCCESS;
    };
    enable_callback = [](std::uint32_t /*on*/, CUpti_SubscriberHandle /*handle*/,
                         CUpti_CallbackDomain domain, CUpti_CallbackId id) {
      enabled.emplace_back(domain, id);
      return CUPTI_SUCCESS;
    };
  }

  static void call_back(CUpti_CallbackId id,
                        CUpti_CallbackDomain domain = CUPTI_CB_DOMAIN_DRIVER_API) {
    const CUpti_CallbackData call{.callbackSite = CUPTI_API_EXIT};
    const CUpti_ResourceData resource{};
    subscriber(subscriber_data, domain, id,
               domain == CUPTI_CB_DOMAIN_RESOURCE ? static_cast<const void*>(&resource) : &call);
  }
};

class CallbackFanOut : public testing::Test {
 protected:
  auto listener(char name) {
    return [this, name](CUpti_CallbackId id, const auto& /*data*/) {
      received += sformat("{}{} ", name, id);
    };
  }

  ScriptedCupti cupti;
  Subscription subscription{cupti};
  std::string received;
};

TEST_F(CallbackFanOut, DoesNotSubscribeWithoutAListener) {
  subscription.subscribe_if_needed();
  EXPECT_FALSE(subscription.is_wanted());
  EXPECT_EQ(ScriptedCupti::subscriber, nullptr);
}

TEST_F(CallbackFanOut, EachListenerGetsOnlyItsOwnCallbacks) {
  subscription.listen_to_calls(Api::driver, {1, 2}, listener('a'));
  subscription.listen_to_calls(Api::driver, {2, 3}, listener('b'));
  subscription.listen_to_resources({2}, listener('r'));
  subscription.subscribe_if_needed();
  constexpr auto driver = CUPTI_CB_DOMAIN_DRIVER_API;
  EXPECT_THAT(
      ScriptedCupti::enabled,
      testing::ElementsAre(testing::Pair(driver, 1), testing::Pair(driver, 2),
                           testing::Pair(driver, 3), testing::Pair(CUPTI_CB_DOMAIN_RESOURCE, 2)));
  for (const CUpti_CallbackId id : {1, 2, 3, 4, 100'000}) ScriptedCupti::call_back(id);
  ScriptedCupti::call_back(2, CUPTI_CB_DOMAIN_RESOURCE);
  EXPECT_EQ(received, "a1 a2 b2 b3 r2 ");
  EXPECT_THROW(subscription.listen_to_resources({1}, listener('z')), Error);
}

TEST_F(CallbackFanOut, AListenerThatThrowsDoesNotStopTheNext) {
  subscription.listen_to_calls(Api::driver, {1}, [](auto&&...) { throw Error("listener failed"); });
  subscription.listen_to_calls(Api::driver, {1}, listener('b'));
  subscription.subscribe_if_needed();
  ScriptedCupti::call_back(1);
  EXPECT_EQ(received, "b1 ");
  EXPECT_THAT(collector::take_failures(), testing::Contains("listener failed"));
}

TEST_F(CallbackFanOut, TheProgramsSubscriberComesFirstAndSeesNoneOfTheCollectorsCalls) {
  static bool in_own_call = false;
  subscription.set_own_call_test([] { return in_own_call; });
  subscription.listen_to_calls(Api::driver, {1}, listener('a'));
  subscription.subscribe_if_needed();
  CUpti_SubscriberHandle handle = nullptr;
  subscription.subscribe_program(
      handle,
      [](void* log, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId id, const void* /*data*/) {
        *static_cast<std::string*>(log) += sformat("program{} ", id);
      },
      &received);
  subscription.enable_for_program(nullptr, true, CUPTI_CB_DOMAIN_DRIVER_API, 1);
  for (const bool own : {false, true}) {
    in_own_call = own;
    ScriptedCupti::call_back(1);
  }
  EXPECT_EQ(received, "program1 a1 a1 ");
}

void log_step(const char* step) { ::dprintf(STDERR_FILENO, "%s ", step); }

// Takes the activity source's place as the provider of CUPTI, and fails at every poll.
struct ToyProvider final : collector::Source, collector::CuptiProvider {
  explicit ToyProvider(const SessionContext& /*session*/) {}

  void poll() override { throw Error("poll failed"); }
  std::optional<LoadedCupti> load_cupti(std::function<void()> /*on_pause_change*/) override {
    log_step("load");
    return LoadedCupti{cupti, calls};
  }
  void complete_cuda_start(Subscription& subscription) override {
    log_step(subscription.is_wanted() ? "subscribed" : "unsubscribed");
  }
  bool retry_setup() override { return false; }
  [[nodiscard]] bool is_paused() const override { return false; }

  ScriptedCupti cupti;
  collector::CallTable calls{cupti, false};
};

// Logs each step of its life.
struct ToySource final : collector::Source {
  explicit ToySource(const SessionContext& /*session*/) { log_step("start"); }

  void start_cuda(const LoadedCupti& /*loaded*/, Subscription& subscription) override {
    log_step("cuda");
    subscription.listen_to_calls(Api::driver, {launch_id}, [](auto&&...) { log_step("launch"); });
  }
  void on_window_change(bool open) override { log_step(open ? "open" : "close"); }
  void poll() override { polled.release(); }
  void finish() override { log_step("finish"); }
  void detach_after_fork() noexcept override { log_step("fork"); }

  std::counting_semaphore<> polled{0};
};

struct ToySources final : collector::SourceList {
  ToyProvider& provider = add<ToyProvider>();
  ToySource& toy = add<ToySource>();

  using SourceList::SourceList;
  collector::CuptiProvider& cupti_provider() override { return provider; }
};

[[noreturn]] void run_toy_session(const Path& directory) {
  const capture::Settings settings{
      .directory = directory, .origin = monotonic_now(), .trigger = capture::Trigger::profiler_api};
  for (const auto& [name, value] : settings.to_environment())
    ::setenv(name.c_str(), value.c_str(), 1);
  Session& session = *Session::current(
      [](const SessionContext& context) -> std::unique_ptr<collector::SourceList> {
        return std::make_unique<ToySources>(context);
      });
  session.start_cuda();
  ScriptedCupti::call_back(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
  ScriptedCupti::call_back(launch_id);
  ScriptedCupti::call_back(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
  if (static_cast<ToySources&>(session.sources())
          .toy.polled.try_acquire_for(std::chrono::seconds(30))) {
    log_step("poll");
  }
  if (::fork() == 0) {
    ScriptedCupti::call_back(launch_id);  // The child must not pass this on.
    ::_exit(0);
  }
  ::wait(nullptr);
  std::exit(0);
}

using Sources = WithFakes;

// A session lasts until its process exits, so it runs in a child.
TEST_F(Sources, AreDrivenFromStartToExitEvenIfAnotherKeepsFailing) {
  EXPECT_EXIT(run_toy_session(at(".")), testing::ExitedWithCode(0),
              "^start load cuda subscribed open launch close poll fork finish $");
  EXPECT_THAT(shell("warpmeter stats *.wmcap --sql 'SELECT cause, detail FROM notices'").out,
              testing::ContainsRegex("collector-failed +poll failed"));
}

}  // namespace
}  // namespace warpmeter::test
