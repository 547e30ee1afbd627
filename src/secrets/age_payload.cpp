#include "secrets/age_payload.h"

#include <algorithm>

#include "base/parallel.h"
#include "crypto/cipher.h"
#include "crypto/kdf.h"
#include "crypto/random.h"
#include "secrets/cipher.h"

namespace inlay::secrets::age {
namespace {

constexpr size_t kNonceBytes = 16;
constexpr size_t kChunkBytes = size_t{64} << 10;
constexpr size_t kChunksInBatch = 32;

struct Chunk {
  std::string_view bytes;
  uint64_t number;
  bool last;

  std::string nonce() const {
    std::string text(12, '\0');
    for (size_t i = 0; i < sizeof number; ++i) text[10 - i] = static_cast<char>(number >> (8 * i));
    text[11] = last ? '\1' : '\0';
    return text;
  }
};

/// Writes a chunk's other form to `out` and gives its size.
using Convert = FunctionRef<size_t(const Chunk&, char* out)>;

/// Converts one batch of chunks while `sink` takes the batch before it.
void convert_chunks(ByteStream& input, size_t chunk_bytes, Convert convert, Sink sink) {
  const size_t batch_bytes = kChunksInBatch * chunk_bytes;
  uint64_t number = 0;
  bool ended = false;
  const auto convert_batch = [&](std::string& out) {
    ended = input.peek(batch_bytes + 1).size() <= batch_bytes;
    std::string_view rest = input.take(batch_bytes);
    out.resize(rest.size() + kChunksInBatch * crypto::kTagBytes);
    size_t size = 0;
    do {
      const std::string_view bytes = rest.substr(0, chunk_bytes);
      rest.remove_prefix(bytes.size());
      size += convert({bytes, number++, ended && rest.empty()}, out.data() + size);
    } while (!rest.empty());
    out.resize(size);
  };

  std::string ready;
  std::string next;
  convert_batch(ready);
  while (!ended) {
    parallel_for(2, [&](size_t job) { job == 0 ? convert_batch(next) : sink(ready); });
    std::swap(ready, next);
  }
  sink(ready);
}

}  // namespace

void seal_payload(std::string_view file_key, ByteStream& plaintext, Sink sink) {
  const std::string nonce = crypto::random_bytes(kNonceBytes);
  const std::string key = crypto::hkdf_sha256(file_key, nonce, "payload");
  sink(nonce);
  const auto seal = [&](const Chunk& chunk, char* out) {
    crypto::chacha_seal(key, chunk.nonce(), chunk.bytes, out);
    return chunk.bytes.size() + crypto::kTagBytes;
  };
  convert_chunks(plaintext, kChunkBytes, seal, sink);
}

void open_payload(std::string_view file_key, ByteStream& payload, Sink sink) {
  const std::string key = crypto::hkdf_sha256(file_key, payload.take(kNonceBytes), "payload");
  const auto open = [&](const Chunk& chunk, char* out) {
    const bool needless = chunk.number > 0 && chunk.bytes.size() == crypto::kTagBytes;
    if (needless || !crypto::chacha_open(key, chunk.nonce(), chunk.bytes, out)) {
      throw_damaged(fmt::format("chunk {} of its age payload is not authentic", chunk.number + 1));
    }
    return chunk.bytes.size() - crypto::kTagBytes;
  };
  convert_chunks(payload, kChunkBytes + crypto::kTagBytes, open, sink);
}

}  // namespace inlay::secrets::age
