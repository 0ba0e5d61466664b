// Text files as people save them.
#pragma once

#include <string>

#include "deputy/base/bytes.h"
#include "deputy/base/result.h"

namespace deputy {

// Gives a file in UTF-8 or UTF-16 as UTF-8, without any byte order mark. Any other encoding is an error that gives the
// line, since a guess could turn it into the wrong letters.
Result<std::string> decode_text(Bytes file);
Result<std::string> read_text(const std::string& path);  // its errors name the path

}  // namespace deputy
