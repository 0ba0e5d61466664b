#include "deputy/platform/text_file.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include <algorithm>

#include "deputy/platform/mapped_file.h"

namespace deputy {
namespace {

// RapidJSON's own StringBuffer does arithmetic on a null pointer.
struct StringSink {
  using Ch = char;
  void Put(char c) { text += c; }

  std::string text;
};

}  // namespace

// RapidJSON's stream tells the Unicode encodings apart and drops the byte order mark, which iconv does not. It is only
// headers, so it adds nothing that a user must install.
Result<std::string> decode_text(Bytes file) {
  using Decoder = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
  rapidjson::MemoryStream bytes(reinterpret_cast<const char*>(file.data()), file.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> characters(bytes);
  StringSink decoded;
  bool is_valid = true;
  while (is_valid && characters.Peek() != 0) is_valid = Decoder::Transcode(characters, decoded);
  DEPUTY_REQUIRE(is_valid && bytes.Tell() == file.size(),
                 "line {} is not text in UTF-8 or UTF-16; if the file has another encoding, such as Windows-1252, save "
                 "it as UTF-8",
                 std::ranges::count(decoded.text, '\n') + 1);
  return std::move(decoded.text);
}

Result<std::string> read_text(const std::string& path) {
  return decode_text(DEPUTY_TRY(MappedFile::open(path))->bytes()).within("{}", path);
}

}  // namespace deputy
