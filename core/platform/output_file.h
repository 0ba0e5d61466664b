// The one way to write results. A file is never changed in place: the bytes go to a draft beside it, which then takes
// its name, so a program that has the old file mapped is undisturbed.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "deputy/base/result.h"
#include "deputy/platform/memory.h"

namespace deputy {

// The files that one piece of work writes. Either all of them get their contents, or all stay as they were.
//
//   OutputFiles files;
//   files.protect(input, "it is an input");
//   DEPUTY_TRY(files.reserve(output));  // before the work
//   DEPUTY_TRY(files.add(output, work()));
//   DEPUTY_TRY(files.commit());
//
// A symbolic link is followed, and a replaced file's permissions are kept. A device, a pipe or an open descriptor such
// as /dev/stdout is simply written to, which cannot be taken back.
class OutputFiles {
 public:
  using Contents = std::variant<Bytes, std::string, AlignedBuffer>;  // Bytes must last until the commit

  // An error from either undoes the commit.
  struct Hooks {
    std::function<Status()> check_interrupt;  // asked between the steps, and when a signal ends a wait
    std::function<Status()> finish;           // runs once every file is in place
  };

  // From now on, an output that is this file under any name is refused with `reason`.
  void protect(std::string path, std::string reason);

  // Fails if `path` could not be written, is protected, or is already an output under any name. Changes nothing.
  Status reserve(const std::string& path);

  // Likewise for a folder, which is made when a file in it is committed.
  Status reserve_folder(const std::string& path);

  // Reserves `path` if that is still to do.
  Status add(const std::string& path, Contents contents);

  Status commit(const Hooks& hooks = {});

  // The folder in which the reserved `path` is replaced, behind any links. None if it is a stream, or is no output.
  std::optional<std::string> folder_of(const std::string& path) const;

  bool writes_to(int descriptor) const;  // whether an output names it, as /dev/stdout names 1

  // The errno behind the last error, or 0 if the system was not its cause.
  int system_error() const { return system_error_; }

 private:
  struct Output {
    std::string path;     // as the user wrote it
    std::string target;   // absolute, and without links
    int descriptor = -1;  // that the path names
    bool is_stream = false;
    std::optional<Contents> contents;
  };
  class Transaction;

  Status check_distinct(const Output& output) const;
  Status check_replaceable(const Output& output);
  Error failure(const std::string& path, int code, std::string_view cause = {});

  std::vector<std::pair<std::string, std::string>> protected_;
  std::vector<std::string> folders_;
  std::vector<Output> outputs_;
  int system_error_ = 0;
};

// Gives one file these contents, or leaves it as it was.
Status write_file(const std::string& path, Bytes contents);

// Returns 0 or an errno. Before each attempt it asks `goes_on`, and gives EINTR if that says no.
int write_all(int descriptor, Bytes contents, const std::function<bool()>& goes_on);

}  // namespace deputy
