#pragma once
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace inlay {

/// A type of HCL. The default is `any`.
class Type {
 public:
  enum class Kind { kAny, kBool, kNumber, kString, kList, kSet, kMap, kTuple, kObject };

  Type() = default;
  static Type boolean() { return Type(Kind::kBool); }
  static Type number() { return Type(Kind::kNumber); }
  static Type string() { return Type(Kind::kString); }
  /// A list, set or map.
  static Type collection(Kind kind, Type element);
  static Type tuple(std::vector<Type> members);
  /// `names` are sorted, one for each member.
  static Type object(std::vector<std::string> names, std::vector<Type> members);

  Kind kind() const { return kind_; }
  bool is_any() const { return kind_ == Kind::kAny; }
  bool is_primitive() const { return kind_ == Kind::kBool || kind_ == Kind::kNumber || kind_ == Kind::kString; }
  bool is_collection() const { return kind_ == Kind::kList || kind_ == Kind::kSet || kind_ == Kind::kMap; }

  const Type& element() const { return members().front(); }
  /// `members` gives the types inside a tuple or an object, or a collection's one element type.
  std::span<const Type> members() const;
  std::span<const std::string> names() const;

  /// `describe` spells the type as a user writes it: `list(string)`.
  std::string describe() const;
  bool operator==(const Type& other) const;

 private:
  struct Parts;
  explicit Type(Kind kind, std::shared_ptr<const Parts> parts = {}) : kind_(kind), parts_(std::move(parts)) {}

  Kind kind_ = Kind::kAny;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace inlay
