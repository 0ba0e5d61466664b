#include "deputy/platform/held_signals.h"

#include <array>
#include <atomic>
#include <csignal>

namespace deputy {
namespace {

constexpr std::array kHeldSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXFSZ};

constinit std::atomic<int> caught_signal = 0;
constinit std::array<struct sigaction, kHeldSignals.size()> earlier_actions{};

}  // namespace

HeldSignals::HeldSignals() {
  struct sigaction hold {};
  hold.sa_handler = [](int number) { caught_signal = number; };
  for (size_t i = 0; i < kHeldSignals.size(); ++i) {
    sigaction(kHeldSignals[i], nullptr, &earlier_actions[i]);
    if (earlier_actions[i].sa_handler != SIG_IGN) sigaction(kHeldSignals[i], &hold, nullptr);
  }
}

HeldSignals::~HeldSignals() {
  for (size_t i = 0; i < kHeldSignals.size(); ++i) sigaction(kHeldSignals[i], &earlier_actions[i], nullptr);
}

bool HeldSignals::asks_to_stop() { return caught_signal != 0 && caught_signal != SIGPIPE && caught_signal != SIGXFSZ; }

bool HeldSignals::caught_broken_pipe() { return caught_signal == SIGPIPE; }

void HeldSignals::raise_caught() { std::raise(caught_signal); }

}  // namespace deputy
