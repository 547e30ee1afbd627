#include "job/unlisted.h"

#include <algorithm>
#include <chrono>

#include "job/job.h"
#include "typing/typing.h"
#include "value/plain.h"

namespace inlay::job {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kDefaultSpreadWeight = 50;

Value duration_value(std::chrono::nanoseconds duration) { return Value::integer(duration.count()); }

Value member_or(const Value& object, std::string_view key, const Value& otherwise) {
  const Value& member = json_member(object, key);
  return member.is_null() ? otherwise : member;
}

Value spreads_of(const Value& block) {
  std::vector<Value> spreads;
  for (const Value& spread : items_or_none(json_member(block, "spreads"))) {
    std::vector<Value> parts = {json_member(spread, "attribute"),
                                member_or(spread, "weight", Value::integer(kDefaultSpreadWeight))};
    for (const Value& target : items_or_none(json_member(spread, "spreadtarget"))) {
      parts.push_back(json_member(target, "value"));
      parts.push_back(member_or(target, "percent", Value::integer(0)));
    }
    spreads.push_back(Value::seq(std::move(parts)));
  }
  return Value::seq(std::move(spreads));
}

Value stagger_of(const Value& block, const Value& otherwise) {
  const Value& stagger = json_member(json_member(block, "update"), "stagger");
  return integer_or_zero(stagger) == 0 ? otherwise : stagger;
}

Value unlisted_of_job(const Value& job) { return Value::seq({spreads_of(job), stagger_of(job, duration_value(30s))}); }

Value unlisted_of_group(const Value& job, const Value& group) {
  const std::string type = text_or_empty(json_member(job, "type"));
  const Value inherited = type.empty() || type == "service" ? json_member(job, "migrate") : Value();
  const auto migrate = [&](std::string_view key, const Value& preset) {
    return member_or(json_member(group, "migrate"), key, member_or(inherited, key, preset));
  };
  return Value::seq({spreads_of(group), stagger_of(group, stagger_of(job, duration_value(30s))),
                     migrate("maxparallel", Value::integer(1)), migrate("healthcheck", Value::text("checks")),
                     migrate("minhealthytime", duration_value(10s)), migrate("healthydeadline", duration_value(5min))});
}

Value unlisted_of_task(const Value& task) {
  const Value& lifecycle = json_member(task, "lifecycle");
  return Value::seq(
      {member_or(lifecycle, "hook", Value::text("")), member_or(lifecycle, "sidecar", Value::boolean(false))});
}

/// Gives the one of `running` that has the name of `block`, or null.
Value namesake(const Value& block, const Value& running) {
  const std::span<const Value> all = items_or_none(running);
  const auto found = std::ranges::find(all, text_or_empty(json_member(block, "name")),
                                       [](const Value& one) { return text_or_empty(one["Name"]); });
  return found != all.end() ? *found : Value();
}

}  // namespace

bool differs_outside_diff(const Value& job, const Value& running) {
  if (!typing::equal(unlisted_of_job(job), unlisted_of_job(running))) return true;
  for (const Value& group : items_or_none(json_member(job, "taskgroups"))) {
    const Value before = namesake(group, running["TaskGroups"]);
    if (!typing::equal(unlisted_of_group(job, group), unlisted_of_group(running, before))) return true;
    for (const Value& task : items_or_none(json_member(group, "tasks"))) {
      if (!typing::equal(unlisted_of_task(task), unlisted_of_task(namesake(task, before["Tasks"])))) return true;
    }
  }
  return false;
}

}  // namespace inlay::job
