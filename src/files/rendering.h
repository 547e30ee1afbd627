#pragma once
#include <span>
#include <string>
#include <vector>

#include "files/listing.h"
#include "files/root.h"
#include "files/state.h"

/// Step two: from wanted files to their contents. The files of one call share its rounds. In order: `render_files`,
/// `keep_issued`, and, unless it is for a plan, `issue_remaining`.
namespace inlay::files {

struct RenderedFile {
  Wanted wanted;
  File file;
  /// The files that its template writes with `writeToFile`. They are kept or issued together with `file`.
  std::vector<File> written;
  Inputs inputs;
  /// For a file that needs an issue, this is a plain digest of all else that decides its content. It must not be
  /// stored.
  std::string recipe;
  /// `recipe_is_whole` is false once the issue has led the template to a source, a file or a variable that `recipe`
  /// does not know of.
  bool recipe_is_whole = true;

  bool awaits_issue() const;
  /// Gives `file`, and then `written`.
  std::vector<const File*> all() const;
};

/// `render_files` renders each of `wanted`, in order. It issues nothing: the content of a file that needs an issue is
/// Unknown. Throws one Error with every file's failure.
std::vector<RenderedFile> render_files(const Project& project, std::span<const Wanted> wanted, const Settle& settle);

/// Runs one round of `render_files`, for a caller that fetches by itself. `files` are of one host. Gives for each
/// whether it is rendered. One that is not has the inputs that it got as far as reading.
std::vector<bool> render_once(const Project& project, std::span<RenderedFile> files, Reader& reader);

/// Gives the files that await an issue their present content, if that was made by the same recipe, has not drifted and
/// is not due. Files that share an issue are kept together or not at all, so pass all of them.
void keep_issued(std::span<RenderedFile> files, const Root& root, const State& state);

/// Renders the files that still await an issue. With a `state`, they get the terms that `keep_issued` goes by.
void issue_remaining(const Project& project, std::span<RenderedFile> files, const State* state, const Settle& settle);

/// `files_of` gives the files as `make_plan` takes them.
std::vector<File> files_of(std::span<const RenderedFile> rendered);

}  // namespace inlay::files
