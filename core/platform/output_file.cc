#include "deputy/platform/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

namespace deputy {
namespace {

using Path = std::filesystem::path;

// A link in /proc/self/fd stands for a descriptor, and not for the name that the file had when it was opened.
int descriptor_named_by(const Path& path) {
  std::error_code absent;
  if (!std::filesystem::equivalent(path.parent_path(), "/proc/self/fd", absent)) return -1;
  return std::filesystem::is_symlink(path, absent) ? std::stoi(path.filename()) : -1;
}

// Unlike canonical(), this follows a link to a file that does not exist yet.
Path follow_links(Path path, std::error_code& error) {
  constexpr int kMostLinks = 40;  // as in Linux
  path = std::filesystem::absolute(path, error);
  for (int links = 0; !error && links < kMostLinks; ++links) {
    path = std::filesystem::weakly_canonical(path.parent_path(), error) / path.filename();
    std::error_code absent;
    if (error || !std::filesystem::is_symlink(path, absent) || descriptor_named_by(path) >= 0) return path;
    path = path.parent_path() / std::filesystem::read_symlink(path, error);
  }
  if (!error) error = std::make_error_code(std::errc::too_many_symbolic_link_levels);
  return path;
}

// Unlike equivalent(), this also compares pipes.
bool is_same_file(const struct stat& file, const std::string& path) {
  struct stat other {};
  return stat(path.c_str(), &other) == 0 && other.st_dev == file.st_dev && other.st_ino == file.st_ino;
}

bool is_machine_code(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  std::array<char, 4> magic{};
  const bool is_elf = read(descriptor, magic.data(), magic.size()) > 0 && magic == std::array{'\x7f', 'E', 'L', 'F'};
  close(descriptor);
  return is_elf;
}

// In a folder such as /tmp, only a file's owner may replace it.
bool is_kept_by_sticky_bit(const Path& path) {
  struct stat file {};
  struct stat folder {};
  if (stat(path.c_str(), &file) != 0 || stat(path.parent_path().c_str(), &folder) != 0) return false;
  const uid_t user = geteuid();
  return (folder.st_mode & S_ISVTX) != 0 && user != 0 && user != file.st_uid && user != folder.st_uid;
}

// Offers names in `folder` to `create` until one is free. Returns it, or "" with the cause in errno.
std::string create_temporary(const Path& folder, const std::function<bool(const char* name)>& create) {
  static std::atomic<int> serial = 0;
  for (;;) {
    std::string name = folder / format(".deputy-{}-{}.tmp", getpid(), serial++);
    if (create(name.c_str())) return name;
    if (errno != EEXIST) return {};
  }
}

// Returns 0 or an errno. Only trying tells: access() allows root what /proc or a server then refuses.
int probe_folder(const Path& folder) {
  const std::string name = create_temporary(folder, [](const char* free) {
    const int descriptor = open(free, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return descriptor >= 0 && close(descriptor) == 0;
  });
  if (name.empty()) return errno;
  unlink(name.c_str());
  return 0;
}

// As far as this user and this file system allow.
void copy_permissions(const std::string& from, const struct stat& file, int descriptor) {
  const bool has_group = fchown(descriptor, file.st_uid, file.st_gid) == 0 || fchown(descriptor, -1, file.st_gid) == 0;
  const mode_t others = file.st_mode & S_IRWXO;  // all that another group may get
  fchmod(descriptor, file.st_mode & (has_group ? 0777 : 0707 | others << 3));
  constexpr const char* kAcl = "system.posix_acl_access";
  std::array<char, 4096> acl{};
  if (const ssize_t size = getxattr(from.c_str(), kAcl, acl.data(), acl.size()); size > 0 && has_group)
    fsetxattr(descriptor, kAcl, acl.data(), size, 0);
}

Bytes view_of(const OutputFiles::Contents& contents) {
  if (const auto* text = std::get_if<std::string>(&contents)) return std::as_bytes(std::span(*text));
  if (const auto* buffer = std::get_if<AlignedBuffer>(&contents)) return buffer->bytes();
  return std::get<Bytes>(contents);
}

}  // namespace

// One commit. Unless it succeeds, the destructor takes back every step.
class OutputFiles::Transaction {
 public:
  Transaction(OutputFiles& files, const Hooks& hooks) : files_(files), hooks_(hooks) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  ~Transaction() {
    for (const Draft& draft : drafts_) {
      const char* target = draft.output->target.c_str();
      if (!draft.is_in_place) unlink(draft.name.c_str());
      // Another process may have replaced the file since, and its work is not ours to take back.
      const bool is_undone = draft.is_in_place && !has_succeeded_ && is_same_file(draft.identity, target);
      if (is_undone && !draft.replaces) unlink(target);
      if (draft.backup.empty()) continue;
      is_undone ? std::rename(draft.backup.c_str(), target) : unlink(draft.backup.c_str());
    }
    while (!has_succeeded_ && !new_folders_.empty()) {
      rmdir(new_folders_.back().c_str());
      new_folders_.pop_back();
    }
  }

  // What may fail comes first, and what cannot be taken back as late as it can.
  Status run() {
    for (const Output& output : files_.outputs_) {
      if (output.contents && !output.is_stream) DEPUTY_TRY(write_draft(output));
    }
    for (const Output& output : files_.outputs_) {
      if (output.contents && output.is_stream) DEPUTY_TRY(write_stream(output));
    }
    if (!goes_on()) return interrupt_;
    for (Draft& draft : drafts_) DEPUTY_TRY(put_in_place(draft));
    if (hooks_.finish) DEPUTY_TRY(hooks_.finish());
    has_succeeded_ = true;
    return {};
  }

 private:
  struct Draft {
    const Output* output;
    std::string name;
    bool replaces = false;
    std::string backup;  // a second name for the old file, where the file system has hard links
    bool is_in_place = false;
    struct stat identity {};
  };

  bool goes_on() {
    if (interrupt_.ok() && hooks_.check_interrupt) interrupt_ = hooks_.check_interrupt();
    return interrupt_.ok();
  }

  Status failure(const Output& output, int code) {
    return interrupt_.ok() ? Status(files_.failure(output.path, code)) : interrupt_;
  }

  bool make_folder(const Path& folder) {
    if (access(folder.c_str(), F_OK) == 0) return true;
    if (!make_folder(folder.parent_path())) return false;
    if (mkdir(folder.c_str(), 0777) != 0) return errno == EEXIST;
    new_folders_.push_back(folder);
    return true;
  }

  Status write_and_close(const Output& output, int descriptor) {
    int code = write_all(descriptor, view_of(*output.contents), [this] { return goes_on(); });
    if (code == 0 && !output.is_stream && fsync(descriptor) != 0 && errno != EINVAL) code = errno;
    if (close(descriptor) != 0 && code == 0) code = errno;
    return code == 0 ? Status() : failure(output, code);
  }

  Status write_draft(const Output& output) {
    const Path folder = Path(output.target).parent_path();
    if (!make_folder(folder)) return failure(output, errno);
    struct stat old {};
    const bool replaces = stat(output.target.c_str(), &old) == 0;
    int descriptor = -1;
    const std::string name = create_temporary(folder, [&](const char* free) {
      descriptor = open(free, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
      return descriptor >= 0;
    });
    if (name.empty()) return failure(output, errno);
    drafts_.push_back({&output, name, replaces});
    if (replaces) copy_permissions(output.target, old, descriptor);
    return write_and_close(output, descriptor);
  }

  // Opening a named pipe waits for its reader.
  Status write_stream(const Output& output) {
    for (;;) {
      const int descriptor = output.descriptor >= 0 ? fcntl(output.descriptor, F_DUPFD_CLOEXEC, 0)
                                                    : open(output.path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY);
      if (descriptor >= 0) return write_and_close(output, descriptor);
      if (const int code = errno; code != EINTR || !goes_on()) return failure(output, code);
    }
  }

  Status put_in_place(Draft& draft) {
    const Path target = draft.output->target;
    const bool is_last_step = &draft == &drafts_.back() && !hooks_.finish;
    if (draft.replaces && !is_last_step) {
      draft.backup =
          create_temporary(target.parent_path(), [&](const char* free) { return link(target.c_str(), free) == 0; });
    }
    if (std::rename(draft.name.c_str(), target.c_str()) != 0) return failure(*draft.output, errno);
    stat(target.c_str(), &draft.identity);
    draft.is_in_place = true;
    return {};
  }

  OutputFiles& files_;
  const Hooks& hooks_;
  Status interrupt_;
  std::vector<Draft> drafts_;
  std::vector<Path> new_folders_;
  bool has_succeeded_ = false;
};

Error OutputFiles::failure(const std::string& path, int code, std::string_view cause) {
  system_error_ = code;
  return Error("cannot write {}: {}{}", path, cause, std::strerror(code));
}

void OutputFiles::protect(std::string path, std::string reason) {
  if (!path.empty()) protected_.emplace_back(std::move(path), std::move(reason));
}

Status OutputFiles::check_distinct(const Output& output) const {
  struct stat file {};
  const bool exists = stat(output.path.c_str(), &file) == 0;
  if (exists && S_ISCHR(file.st_mode)) return {};  // a terminal or /dev/null has nothing to lose
  for (const auto& [path, reason] : protected_)
    DEPUTY_REQUIRE(!exists || !is_same_file(file, path), "cannot write {}: {}", output.path, reason);
  // What is printed would go into a file that has lost its name.
  for (const char* stream : {"/proc/self/fd/1", "/proc/self/fd/2"}) {
    DEPUTY_REQUIRE(!exists || output.is_stream || !is_same_file(file, stream),
                   "cannot write {}: standard output or standard error goes to it", output.path);
  }
  const auto is_taken = [&](const Output& other) {
    return other.target == output.target || (exists && is_same_file(file, other.path));
  };
  const auto holds_folder = [&](const std::string& folder) { return (folder + '/').starts_with(output.target + '/'); };
  DEPUTY_REQUIRE(std::ranges::none_of(outputs_, is_taken) && std::ranges::none_of(folders_, holds_folder),
                 "cannot write {}: the command also names it for something else", output.path);
  return {};
}

// Renaming needs only the folder's permission, but a file that is read-only is meant to stay.
Status OutputFiles::check_replaceable(const Output& output) {
  const Path folder = Path(output.target).parent_path();
  if (std::ranges::count(folders_, folder.string()) == 0) {
    const int code = probe_folder(folder);
    if (code == ENOENT) return failure(output.path, code, format("there is no folder {}: ", folder.string()));
    if (code != 0) return failure(output.path, code, format("no file can be made in {}: ", folder.string()));
  }
  struct stat file {};
  if (stat(output.target.c_str(), &file) != 0) return {};
  DEPUTY_REQUIRE(!is_machine_code(output.target), "cannot write {}: it is a program or a library", output.path);
  if (is_kept_by_sticky_bit(output.target)) return failure(output.path, EPERM);
  if ((file.st_mode & 0222) == 0) return failure(output.path, EACCES);  // access() allows root any file
  return faccessat(AT_FDCWD, output.target.c_str(), W_OK, AT_EACCESS) == 0 ? Status() : failure(output.path, errno);
}

Status OutputFiles::reserve(const std::string& path) {
  system_error_ = 0;
  if (path.empty()) return failure("''", ENOENT);
  std::error_code error;
  Output output{path, follow_links(path, error)};
  if (error) return failure(path, error.value());
  struct stat file {};
  const bool exists = stat(path.c_str(), &file) == 0;
  if (!exists && errno != ENOENT) return failure(path, errno);
  // "absent/../file" leads nowhere, though its target may exist.
  if (access(output.target.c_str(), F_OK) == 0 && access(path.c_str(), F_OK) != 0) return failure(path, ENOENT);
  if (S_ISDIR(file.st_mode) || path.ends_with('/')) {
    system_error_ = EISDIR;
    return Error("cannot write {}: it is a folder", path);
  }
  output.descriptor = descriptor_named_by(output.target);
  output.is_stream = output.descriptor >= 0 || (exists && !S_ISREG(file.st_mode));
  DEPUTY_TRY(check_distinct(output));
  if (!output.is_stream) {
    DEPUTY_TRY(check_replaceable(output));
  } else if (output.descriptor >= 0) {
    if ((fcntl(output.descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) return failure(path, EBADF);
  } else if (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) {
    return failure(path, errno);
  }
  outputs_.push_back(std::move(output));
  return {};
}

Status OutputFiles::reserve_folder(const std::string& path) {
  system_error_ = 0;
  std::error_code error;
  Path folder = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error) return failure(path, error.value());
  if (!folder.has_filename()) folder = folder.parent_path();
  Path nearest = folder;
  for (; !std::filesystem::exists(nearest, error) && nearest.has_relative_path(); nearest = nearest.parent_path())
    DEPUTY_TRY(check_distinct({nearest, nearest}));
  if (const int code = probe_folder(nearest); code != 0) return failure(path, code);
  folders_.push_back(folder);
  return {};
}

Status OutputFiles::add(const std::string& path, Contents contents) {
  const auto awaits = [&](const Output& output) { return output.path == path && !output.contents; };
  if (std::ranges::none_of(outputs_, awaits)) DEPUTY_TRY(reserve(path));
  std::ranges::find_if(outputs_, awaits)->contents = std::move(contents);
  return {};
}

Status OutputFiles::commit(const Hooks& hooks) {
  system_error_ = 0;
  return Transaction(*this, hooks).run();
}

std::optional<std::string> OutputFiles::folder_of(const std::string& path) const {
  const auto output = std::ranges::find(outputs_, path, &Output::path);
  if (output == outputs_.end() || output->is_stream) return std::nullopt;
  return Path(output->target).parent_path();
}

bool OutputFiles::writes_to(int descriptor) const {
  return std::ranges::count(outputs_, descriptor, &Output::descriptor) > 0;
}

Status write_file(const std::string& path, Bytes contents) {
  OutputFiles files;
  DEPUTY_TRY(files.add(path, contents));
  return files.commit();
}

int write_all(int descriptor, Bytes contents, const std::function<bool()>& goes_on) {
  while (!contents.empty()) {
    if (!goes_on()) return EINTR;
    const ssize_t written = write(descriptor, contents.data(), contents.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) contents = contents.subspan(static_cast<size_t>(written));
  }
  return 0;
}

}  // namespace deputy
