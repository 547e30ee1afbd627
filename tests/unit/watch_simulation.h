#pragma once
#include <chrono>
#include <cstdint>
#include <string>

/// Runs the real planner of `watch` against models of Vault, Consul, the disk and a program, in simulated time.
namespace inlay::watch {

struct SimulationSettings {
  /// The seed chooses the files, the terms of the leases, and the faults.
  uint64_t seed = 0;
  /// The terms are up to three times this long, and the run lasts for `terms` of it.
  std::chrono::seconds shortest_term;
  int terms = 0;
  /// Whether Vault's requests wait for each command that runs, as they would in a watcher with one thread.
  bool waits_for_commands = false;
};

struct SimulationOutcome {
  /// The first promise that was broken, or an empty text.
  std::string breach;
  size_t faults = 0;
  size_t renewals = 0;
  size_t issues = 0;
  size_t logins = 0;
  size_t restarts = 0;
};

SimulationOutcome simulate(const SimulationSettings& settings);

}  // namespace inlay::watch
