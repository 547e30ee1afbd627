#pragma once
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/data.h"

namespace inlay::data {

/// Where a value was written.
struct ValuePlace {
  /// `file:line`.
  std::string origin;
  /// The group whose variable it is, if any.
  std::string group;
};

/// Gives the data with no template to run and no value to decrypt, as `ansible-inventory --host` prints it.
HostData as_written(HostData host);

/// One value and the lower ones that it replaced.
struct ValueOrigin {
  struct Replaced {
    /// `value` is unset when it is a collection, a template or encrypted: none of those is evaluated.
    std::optional<Value> value;
    ValuePlace place;
  };

  /// `db.users[0]`, or `ssh["key.gpg"]`.
  std::string path;
  /// `value` is unset for a key that went with the map that held it.
  std::optional<Value> value;
  ValuePlace place;
  /// The highest value comes first.
  std::vector<Replaced> replaced;
};

/// A part of a host's data, for people to look at. Values keep their marks. An Unknown comes as a secret text, and a
/// value that fails as the text `(error)`, so that the rest can still be seen.
class Selection {
 public:
  /// `path` is keys joined by `.` or `:`, with `[0]` for an item and `["a.b"]` for any key. Throws if nothing is there.
  Selection(const HostData& host, render::Renderer& renderer, std::string_view path);

  /// The result may be Pending.
  const Value& value() const { return value_; }
  const std::vector<Diagnostic>& failures() const { return failures_; }
  /// Gives the origin of each value that is not a map with keys. Call it only once `value` is not Pending.
  std::vector<ValueOrigin> explain() const;

 private:
  struct Written {
    vars::Data data;
    ValuePlace place;
  };
  /// What each layer has at one path, lowest first.
  using History = std::vector<Written>;

  static std::map<std::string, History> by_key(const History& history);
  std::vector<ValueOrigin::Replaced> replaced_in(const History& history, size_t count) const;
  void step(std::string_view& rest);
  Value evaluate(const vars::Data& data);
  void explain(const std::string& path, const Value& value, const History& history,
               std::vector<ValueOrigin>& all) const;

  render::Renderer& renderer_;
  vars::Data data_;
  History history_;
  std::string path_;
  /// This is the mark of the values that the path led through.
  Mark mark_;
  Value value_;
  std::vector<Diagnostic> failures_;
};

}  // namespace inlay::data
