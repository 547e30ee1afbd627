#include "secrets/age/payload.h"

#include "base/parallel.h"
#include "crypto/crypto.h"
#include "crypto/random.h"
#include "secrets/cipher/cipher.h"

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

/// Encrypts or decrypts a chunk into `out`, and gives the size of the result.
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

std::string payload_key(std::string_view file_key, std::string_view nonce) {
  return crypto::hkdf_sha256(file_key, nonce, "payload");
}

/// Sends a new nonce, and gives the key that goes with it.
std::string start_payload(std::string_view file_key, Sink sink) {
  const std::string nonce = crypto::random_bytes(kNonceBytes);
  sink(nonce);
  return payload_key(file_key, nonce);
}

size_t seal_chunk(std::string_view key, const Chunk& chunk, char* out) {
  crypto::chacha_seal(key, chunk.nonce(), chunk.bytes, out);
  return chunk.bytes.size() + crypto::kTagBytes;
}

size_t open_chunk(std::string_view key, const Chunk& chunk, char* out) {
  const bool needless = chunk.number > 0 && chunk.bytes.size() == crypto::kTagBytes;
  if (needless || !crypto::chacha_open(key, chunk.nonce(), chunk.bytes, out)) {
    throw_damaged(fmt::format("chunk {} of its age payload is not authentic", chunk.number + 1));
  }
  return chunk.bytes.size() - crypto::kTagBytes;
}

}  // namespace

void seal_payload(std::string_view file_key, ByteStream& plaintext, Sink sink) {
  const std::string key = start_payload(file_key, sink);
  const auto seal = [&](const Chunk& chunk, char* out) { return seal_chunk(key, chunk, out); };
  convert_chunks(plaintext, kChunkBytes, seal, sink);
}

void open_payload(std::string_view file_key, ByteStream& payload, Sink sink) {
  const std::string key = payload_key(file_key, payload.take(kNonceBytes));
  const auto open = [&](const Chunk& chunk, char* out) { return open_chunk(key, chunk, out); };
  convert_chunks(payload, kChunkBytes + crypto::kTagBytes, open, sink);
}

void reseal_payload(std::string_view old_file_key, std::string_view new_file_key, ByteStream& payload, Sink sink) {
  const std::string old_key = payload_key(old_file_key, payload.take(kNonceBytes));
  const std::string new_key = start_payload(new_file_key, sink);
  std::string plaintext(kChunkBytes, '\0');
  const auto reseal = [&](const Chunk& chunk, char* out) {
    const size_t size = open_chunk(old_key, chunk, plaintext.data());
    return seal_chunk(new_key, {{plaintext.data(), size}, chunk.number, chunk.last}, out);
  };
  convert_chunks(payload, kChunkBytes + crypto::kTagBytes, reseal, sink);
}

}  // namespace inlay::secrets::age
