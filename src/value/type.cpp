#include "value/type.h"

#include <algorithm>

#include "base/strings.h"

namespace inlay {

struct Type::Parts {
  std::vector<std::string> names;
  std::vector<Type> members;
};

Type Type::collection(Kind kind, Type element) {
  return Type(kind, std::make_shared<const Parts>(Parts{.members = {std::move(element)}}));
}

Type Type::tuple(std::vector<Type> members) {
  return Type(Kind::kTuple, std::make_shared<const Parts>(Parts{.members = std::move(members)}));
}

Type Type::object(std::vector<std::string> names, std::vector<Type> members) {
  return Type(Kind::kObject, std::make_shared<const Parts>(Parts{std::move(names), std::move(members)}));
}

std::span<const Type> Type::members() const { return parts_ ? parts_->members : std::span<const Type>(); }

std::span<const std::string> Type::names() const { return parts_ ? parts_->names : std::span<const std::string>(); }

std::string Type::describe() const {
  std::vector<std::string> inner;
  for (size_t i = 0; i < members().size(); ++i) {
    inner.push_back((kind_ == Kind::kObject ? names()[i] + " = " : "") + members()[i].describe());
  }
  const std::string listed = join(inner, ", ");
  switch (kind_) {
    case Kind::kAny: return "any";
    case Kind::kBool: return "bool";
    case Kind::kNumber: return "number";
    case Kind::kString: return "string";
    case Kind::kList: return "list(" + listed + ")";
    case Kind::kSet: return "set(" + listed + ")";
    case Kind::kMap: return "map(" + listed + ")";
    case Kind::kTuple: return "tuple([" + listed + "])";
    case Kind::kObject: return "object({" + listed + "})";
  }
  return {};
}

bool Type::operator==(const Type& other) const {
  if (kind_ != other.kind_) return false;
  return parts_ == other.parts_ ||
         (std::ranges::equal(names(), other.names()) && std::ranges::equal(members(), other.members()));
}

}  // namespace inlay
