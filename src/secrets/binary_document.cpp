#include "secrets/document.h"

namespace inlay::secrets {
namespace {

class BinaryDocument final : public Document {
 public:
  BinaryDocument(const std::string& name, std::string bytes)
      : Document(make_source(name, "{\n\t\"data\": \"\"\n}\n")), json_(parse_json_document(source())) {
    mutable_roots() = json_->roots();
    mutable_roots()[0].children[0].scalar.text = std::move(bytes);
  }

  std::unique_ptr<Document> reparse(std::string changed) const override { return json_->reparse(std::move(changed)); }
  Edit replace(const Node& node, const Node& value, Quotes quotes) const override {
    return json_->replace(node, value, quotes);
  }
  std::string entry_text(const Node& parent, const Node& entry) const override {
    return json_->entry_text(parent, entry);
  }

 private:
  std::unique_ptr<Document> json_;
};

}  // namespace

std::unique_ptr<Document> binary_document(const std::string& name, std::string bytes) {
  return std::make_unique<BinaryDocument>(name, std::move(bytes));
}

}  // namespace inlay::secrets
