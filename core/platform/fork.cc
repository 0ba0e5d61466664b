#include "deputy/platform/fork.h"

#include <pthread.h>

namespace deputy {
namespace {

// Only a child writes it, before it has a second thread.
constinit uint32_t forks_so_far = 0;

constinit std::mutex tables_mutex;

// It runs before the constructors of an application's globals, which may make interpreters.
__attribute__((constructor(101))) void watch_for_forks() {
  pthread_atfork([] { tables_mutex.lock(); }, [] { tables_mutex.unlock(); },
                 [] {
                   ++forks_so_far;
                   tables_mutex.unlock();
                 });
}

}  // namespace

uint32_t fork_count() { return forks_so_far; }

std::mutex& process_mutex() { return tables_mutex; }

}  // namespace deputy
