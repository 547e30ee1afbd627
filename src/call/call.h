#pragma once
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "value/reader.h"
#include "value/value.h"

/// This folder has the rows that describe functions, and the wrapper that calls them for any language. `Library::call`
/// checks and converts the arguments, and runs the body under `guard`.
namespace inlay::call {

/// Gives a list of strings from the block of a service's cluster. A cluster that is not configured has an empty one.
using ListSettings =
    std::function<std::vector<std::string>(std::string_view service, const std::string& cluster, std::string_view key)>;

struct Function;

/// A call whose arguments are known and have the types of the signature.
class Call {
 public:
  Call(const Function& function, std::span<const Value> arguments, std::span<const Range> places, const Site& site,
       const Context& context, const ListSettings& list_settings)
      : function_(function),
        arguments_(arguments),
        places_(places),
        site_(site),
        context_(context),
        list_settings_(list_settings) {}

  size_t size() const { return arguments_.size(); }
  std::span<const Value> arguments() const { return arguments_; }
  const Value& operator[](size_t index) const { return arguments_[index]; }
  const std::string& text(size_t index) const { return arguments_[index].as_text(); }
  /// Throws unless the number is whole and fits.
  int64_t integer(size_t index) const;
  /// A text argument as a path that can be opened from the working directory.
  std::string path(size_t index) const;

  /// Gives the mark for what this call read, for a body that marks the parts of an answer itself.
  Mark origin(Secrecy secrecy) const;
  const Context& context() const { return context_; }
  const Range& where() const { return site_.where; }
  const Range& where(size_t index) const { return index < places_.size() ? places_[index] : site_.where; }

  /// See `Reader`: the answer may be Pending or Unknown.
  Value read(const Reference& reference) const { return context_.reader->read(reference, site_); }
  Value file(const std::string& path) const { return context_.reader->file(path); }
  /// `once` serves random values. It gives the same result for this call site, loop turn and arguments in every round.
  Value once(FunctionRef<Value()> make) const;
  const ListSettings& list_settings() const { return list_settings_; }

 private:
  const Function& function_;
  std::span<const Value> arguments_;
  std::span<const Range> places_;
  const Site& site_;
  const Context& context_;
  const ListSettings& list_settings_;
};

/// Which mark a function's result gets.
enum class Marking {
  kWhole,         ///< That of any part of any argument.
  kCopied,        ///< As kWhole, and the function copies bytes with their marks: see `Reach::kCopying`.
  kElements,      ///< The function only moves elements, and each keeps its own.
  kExact,         ///< None: each byte or element keeps that of the argument that it came from. See `Reach::kExact`.
  kPublicAnswer,  ///< As kWhole, and it is data from a source.
  kSecretAnswer,  ///< Secret, but for the field names of an object. The origin quotes the arguments.
  kSecret,        ///< Secret throughout. The origin quotes nothing.
  kCleared,       ///< Public.
};

struct Example {
  std::string_view expression;
  /// The result is written as `inlay eval` prints it. It is empty when it needs a server or differs from run to run.
  std::string_view result;
};

/// A row of the function table. It drives argument checks, help and the reference page.
struct Function {
  /// `name(a: string, b?: number, rest...: list(string) | null) -> type`. A `?` makes a parameter optional. Null is
  /// refused unless its type ends in `| null`.
  std::string_view signature;
  std::string_view doc;
  Example example;
  /// The body is null for `try`, `can` and `convert`, which take expressions and belong to the evaluator.
  Value (*run)(const Call&) = nullptr;
  Marking marking = Marking::kWhole;
  /// The form in which `Call::read` gives answers. A copy of a source's row with `kRaw` gives the server's reply.
  AnswerView view = AnswerView::kPlain;
  /// consul-template's names for it, joined by spaces. A call of one of those suggests this function.
  std::string_view known_as;

  constexpr std::string_view name() const { return signature.substr(0, signature.find('(')); }
  /// Jinja shares the sources and the functions that change secrecy. HCL's own, such as `upper`, are not among its
  /// names.
  constexpr bool is_shared_with_jinja() const {
    using enum Marking;
    return marking == kPublicAnswer || marking == kSecretAnswer || marking == kSecret || marking == kCleared;
  }
};

/// Rows that share a heading in the reference page.
struct Group {
  std::string_view title;
  std::span<const Function> functions;
};

/// How a language other than HCL passes arguments. Its results are not brought into NFC.
struct Conventions {
  /// Gives the argument as a parameter of the type `type` wants it. Throws an Error with no place.
  Value (*accept)(std::string_view type, const Value& argument) = nullptr;
};

/// The functions that an evaluator knows.
class Library {
 public:
  explicit Library(std::vector<Group> groups, Conventions conventions = {});

  const ListSettings& list_settings() const { return list_settings_; }
  void set_list_settings(ListSettings list_settings) { list_settings_ = std::move(list_settings); }

  std::span<const Group> groups() const { return groups_; }
  const Function* find(std::string_view name) const;
  /// The closest name, if one is close.
  std::string suggest(std::string_view name) const;

  /// The type that the signature gives the argument at `index`, as it is written there. Empty if there is none.
  std::string_view parameter_type(const Function& function, size_t index) const;

  /// Checks and converts the arguments, and runs the function under `guard`. A source's failure goes to the reader,
  /// unless it is an absence that `context` wants thrown.
  Value call(const Function& function, std::vector<Value> arguments, std::span<const Range> places, const Range& where,
             const Context& context) const;

 private:
  struct Row;

  std::vector<Group> groups_;
  Conventions conventions_;
  std::unordered_map<std::string_view, std::shared_ptr<const Row>> rows_;
  ListSettings list_settings_;
};

/// HCL keeps its strings in NFC. This brings all that is not marked into that form; marked bytes are data and stay.
Value normalized(const Value& value);

}  // namespace inlay::call
