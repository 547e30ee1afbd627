#pragma once
#include <chrono>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/functional.h"

namespace inlay::fuzz {

/// One of our parsers, with what stands behind it. Call `read` only while an Enclosure lives.
struct Target {
  std::string_view name;
  void (*read)(const std::string& input);
};

std::span<const Target> targets();

/// Form feeds divide an input into parts. One that is missing is empty.
std::string part(std::string_view input, size_t index);

/// Throws what no part of inlay catches, unless `holds`.
void expect(bool holds, const char* promise);
/// Expects its place to lie inside its file.
void check_place(const Diagnostic& diagnostic);
/// Expects that a clock can add it.
void check_timeout(std::chrono::milliseconds timeout);

/// False if `step` throws an Error, which is a right answer to bad input. Any other exception is a fault, and passes.
bool may_refuse(FunctionRef<void()> step);

void read_age(const std::string& input);
void read_ansible_vault(const std::string& input);
void read_bundle(const std::string& input);
void read_gotpl(const std::string& input);
void read_hcl1(const std::string& input);
void read_hcl2(const std::string& input);
void read_inventory(const std::string& input);
void read_jinja(const std::string& input);
void read_jmespath(const std::string& input);
void read_sops(const std::string& input);
void read_state(const std::string& input);

}  // namespace inlay::fuzz
