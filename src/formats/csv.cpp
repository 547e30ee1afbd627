#include "formats/csv.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/strings.h"

namespace inlay::formats {
namespace {

class CsvReader {
 public:
  explicit CsvReader(SourcePtr source) : source_(std::move(source)), rest_(source_->text()) {}

  std::vector<CsvRecord> records() {
    std::vector<CsvRecord> all;
    while (!rest_.empty()) {
      if (!take_line_end()) all.push_back(read_record());
    }
    return all;
  }

 private:
  size_t offset() const { return source_->text().size() - rest_.size(); }

  bool take(std::string_view wanted) { return skip_prefix(rest_, wanted); }

  bool take_line_end() { return rest_.empty() || take("\n") || take("\r\n") || (rest_ == "\r" && take("\r")); }

  CsvRecord read_record() {
    const size_t begin = offset();
    CsvRecord record;
    do {
      fields_.spend(1);
      record.fields.push_back(rest_.starts_with('"') ? read_quoted() : read_bare());
    } while (take(","));
    record.where = Range::of(source_, begin, offset());
    if (!take_line_end()) fail("a stray quote in CSV", offset());
    return record;
  }

  std::string read_bare() {
    std::string_view field = rest_.substr(0, rest_.find_first_of(",\n\""));
    const bool ends_line = field.size() == rest_.size() || rest_[field.size()] == '\n';
    if (ends_line && field.ends_with('\r')) field.remove_suffix(1);
    rest_.remove_prefix(field.size());
    return std::string(field);
  }

  std::string read_quoted() {
    const size_t begin = offset();
    std::string field;
    take("\"");
    while (true) {
      const size_t quote = rest_.find('"');
      if (quote == std::string_view::npos) fail("a quote in CSV is never closed", begin);
      field += replace_all(rest_.substr(0, quote), "\r\n", "\n");
      rest_.remove_prefix(quote + 1);
      if (!take("\"")) return field;
      field += '"';
    }
  }

  [[noreturn]] void fail(Literal summary, size_t at) const {
    throw Error({.summary = summary,
                 .where = Range::of(source_, at, at),
                 .hint = "put the whole field in double quotes, and double each quote inside it"});
  }

  SourcePtr source_;
  std::string_view rest_;
  Budget fields_{limits::kCollectionValues, "the CSV has too many fields", "fields"};
};

}  // namespace

std::vector<CsvRecord> parse_csv(const SourcePtr& source) {
  refuse_cr_line_ends(*source);
  return CsvReader(source).records();
}

}  // namespace inlay::formats
