#include "base/random.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "bergy/error.h"

namespace bergy {

std::string random_bytes(size_t count) {
  constexpr size_t kMostPerCall = 256;
  std::string bytes(count, '\0');
  for (size_t done = 0; done < count; done += kMostPerCall) {
    if (getentropy(bytes.data() + done, std::min(kMostPerCall, count - done)) != 0) {
      throw IoError("the operating system gave no random bytes");
    }
  }
  return bytes;
}

std::string random_uuid() {
  std::string bytes = random_bytes(16);
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  return uuid_text(bytes);
}

int64_t random_id() {
  int64_t id = 0;
  std::memcpy(&id, random_bytes(sizeof id).data(), sizeof id);
  return std::max<int64_t>(id & INT64_MAX, 1);
}

}  // namespace bergy
