#include "deputy/data/npz.h"

#include <set>

#include "deputy/data/text.h"

namespace deputy::data {
namespace {

constexpr std::string_view kSuffix = ".npy";

Result<NpyHeader> read_header(const ZipMember& member) {
  const std::vector<std::byte> start = DEPUTY_TRY(extract(member, NpyHeader::kMaxSize));
  const NpyHeader header = DEPUTY_TRY(read_npy_header(start));
  DEPUTY_REQUIRE(header.file_size() == member.size, "the array is damaged: {}{} makes a file of {} bytes, not of {}",
                 header.type, header.shape, header.file_size(), member.size);
  return header;
}

}  // namespace

Result<std::vector<NpzMember>> list_npz(Bytes file) {
  const std::vector<ZipMember> sources = DEPUTY_TRY(list_zip(file));
  std::vector<NpzMember> members;
  for (const ZipMember& source : sources) {
    std::string name = source.name;
    if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
    const NpyHeader header = DEPUTY_TRY(read_header(source).within("'{}'", name));
    members.push_back({name, header, source});
  }
  return members;
}

Result<Array> read_npz_member(const NpzMember& member) {
  return read_npy(DEPUTY_TRY(extract(member.source, member.header.file_size())));
}

Result<std::string> encode_npz(const std::vector<NamedArray>& arrays) {
  std::vector<ZipEntry> entries;
  std::set<std::string> taken;
  for (const NamedArray& named : arrays) {
    std::string name = printable(named.name);  // a zip's names are UTF-8
    while (name.empty() || !taken.insert(name).second) name += format("_{}", entries.size());
    std::string contents = DEPUTY_TRY(encode_npy(named.array).within("'{}'", name));
    entries.push_back({format("{}{}", name, kSuffix), std::move(contents)});
  }
  return encode_zip(entries);
}

}  // namespace deputy::data
