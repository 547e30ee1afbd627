#include <algorithm>
#include <bit>
#include <random>

#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "jinja/builtins/builtins.h"
#include "jinja/text.h"
#include "typing/big_integer.h"

namespace inlay::jinja {
namespace {

/// Fills a Mersenne Twister's state from a key as its authors' `init_by_array` does, which is how Python seeds it.
struct TwisterKey {
  using result_type = uint32_t;

  void generate(uint32_t* state, uint32_t* end) const {
    const auto size = static_cast<uint32_t>(end - state);
    const auto spread = [&](uint32_t at) { return state[at - 1] ^ (state[at - 1] >> 30); };
    state[0] = 19650218;
    for (uint32_t i = 1; i < size; ++i) state[i] = 1812433253 * spread(i) + i;
    uint32_t at = 1;
    const auto advance = [&] {
      if (++at < size) return;
      state[0] = state[size - 1];
      at = 1;
    };
    for (size_t turn = 0; turn < std::max<size_t>(size, words.size()); ++turn, advance()) {
      const auto word = static_cast<uint32_t>(turn % words.size());
      state[at] = (state[at] ^ (spread(at) * 1664525)) + words[word] + word;
    }
    for (uint32_t turn = 1; turn < size; ++turn, advance()) state[at] = (state[at] ^ (spread(at) * 1566083941)) - at;
    state[0] = 0x80000000;
  }

  std::vector<uint32_t> words;
};

/// A seed is a number, the least significant word first. That of a string is its bytes followed by their SHA-512.
TwisterKey key_of(const Object& seed) {
  std::string hex = seed.is_whole() ? typing::big_integer_in_base(seed.as_digits(), 16)
                                    : crypto::to_hex(str(seed) + crypto::digest(crypto::Hash::kSha512, str(seed)));
  hex.erase(0, std::min(hex.find_first_not_of("-0"), hex.size() - 1));
  TwisterKey key;
  for (; !hex.empty(); hex.resize(hex.size() - std::min<size_t>(hex.size(), 8))) {
    key.words.push_back(
        static_cast<uint32_t>(std::stoul(hex.substr(hex.size() - std::min<size_t>(hex.size(), 8)), nullptr, 16)));
  }
  return key;
}

/// With a seed it draws what Python's `Random` draws. Without, it draws from the kernel.
class RandomSource {
 public:
  RandomSource(const BuiltinCall& call, const Object& seed) : call_(call) {
    if (seed.is_none()) return;
    TwisterKey key = key_of(seed);
    twister_.emplace(key);
    spend(std::mt19937::state_size);
  }

  uint64_t below(uint64_t limit) {
    if (limit == 0) throw_bad_argument("there is nothing to choose from");
    const auto bits = static_cast<int>(std::bit_width(limit));
    while (true) {
      uint64_t number = take(std::min(bits, 32));
      if (bits > 32) number |= take(bits - 32) << 32;
      if (number < limit) return number;
    }
  }

 private:
  uint64_t take(int bits) {
    if (twister_) return (*twister_)() >> (32 - bits);
    if (pool_.empty()) pool_ = call_.random_bytes(64);
    uint64_t word = 0;
    for (int i = 0; i < 4; ++i, pool_.pop_back()) word = (word << 8) | static_cast<uint8_t>(pool_.back());
    return word >> (32 - bits);
  }

  const BuiltinCall& call_;
  std::optional<std::mt19937> twister_;
  std::string pool_;
};

Slot random(const BuiltinCall& call) {
  RandomSource source(call, call[3]);
  if (!call[0].is_whole()) {
    if (call.flag(1) || call.flag(2)) throw_unserved_option("start and step are for a number, not for a list");
    const Items items = call.items(0);
    return items[source.below(items.size())];
  }
  const int64_t start = call.integer(1, 0);
  const int64_t step = call.flag(2) ? call.integer(2) : 1;
  if (step < 0 || call.integer(0) <= start) throw_bad_argument("there is nothing to choose from");
  const uint64_t span = static_cast<uint64_t>(call.integer(0)) - static_cast<uint64_t>(start);
  const uint64_t offset = source.below((span - 1) / static_cast<uint64_t>(step) + 1) * static_cast<uint64_t>(step);
  return Object::integer(static_cast<int64_t>(static_cast<uint64_t>(start) + offset));
}

Slot shuffle(const BuiltinCall& call) {
  if (!is_iterable(call[0])) return call.slot(0);
  RandomSource source(call, call.flag(1) ? call[1] : Object());
  Items items = call.items(0);
  for (size_t size = items.size(); size > 1; --size) std::swap(items[size - 1], items[source.below(size)]);
  return Object::list(std::move(items));
}

constexpr Builtin kRandomFilters[] = {
    {"random(end, start?, step?, seed?)",
     "Gives a random whole number below `end`, or a random item if `end` is a list. A `seed` gives the same result as "
     "in Ansible, at every run.",
     random},
    {"shuffle(list, seed?)",
     "Gives the items in a random order. A `seed` gives the same order as in Ansible, at every run.", shuffle},
};

}  // namespace

Builtins random_filters() { return kRandomFilters; }

std::string random_text(const BuiltinCall& call, size_t count, std::string_view alphabet, const Object& seed) {
  check_item_count(static_cast<double>(count));
  const TextParts choices = characters(alphabet);
  RandomSource source(call, seed);
  std::string text;
  for (size_t i = 0; i < count; ++i) text += choices[source.below(choices.size())];
  return text;
}

}  // namespace inlay::jinja
