#pragma once
#include "jinja/builtin.h"

/// The options with which the lookups of `community.hashi_vault` say where to read, and as whom.
namespace inlay::jinja {

/// Throws for an option that is neither one of those nor among the lookup's `own`.
void check_vault_options(const Table& options, std::vector<std::string_view> own);

/// The `connection` for the source `vault`: an empty dict when nothing is set. As in Ansible, an option comes from the
/// call, or else from a variable, the environment or `ansible.cfg`.
Object vault_connection(const Call& call, const Table& options);

}  // namespace inlay::jinja
