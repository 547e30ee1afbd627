// An input is a state.json.

#include "files/state.h"

#include <cstdio>
#include <fstream>

#include "fuzz/targets.h"

namespace inlay::fuzz {

void read_state(const std::string& input) {
  std::ofstream("state.json") << input;
  std::optional<files::State> state;
  if (!may_refuse([&] { state.emplace(".", files::State::Use::kWrite); })) return;
  for (const auto& [path, record] : state->files) {
    check_timeout(record.timeout);
    if (record.term) expect(record.term->due() <= std::max(record.term->begins, record.term->ends), "a term falls due");
  }
  // Replacing a file forks, which takes long under ASan.
  std::remove("state.json");
  expect(may_refuse([&] { state->save(); }), "a state that was read can be saved");

  const std::optional<std::string> saved = read_file_if_present("state.json");
  if (!saved) return;  // It was unchanged.
  files::State again(".", files::State::Use::kRead);
  expect(!again.is_new() && again.files.size() == state->files.size(), "a saved state reads back");
  again.save();
  expect(read_file("state.json") == saved, "a saved state reads back the same");
}

}  // namespace inlay::fuzz
