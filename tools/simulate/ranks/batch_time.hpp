// How long batches and copies take on the simulated machine.
#pragma once

#include "batch/batch.hpp"
#include "core/cost_model.hpp"
#include "simulate/ranks/plan_writer.hpp"

namespace convoy::simulation {

/// What the planner is told.
detail::MachineCosts costs_of(const Cluster& cluster);

double seconds_of(const detail::Batch& batch, const Cluster& cluster);
/// What filling a slab with zeros adds to a GPU's batch.
double clearing_seconds(const detail::Buffer& buffer, const Cluster& cluster);
double copy_seconds(const detail::Buffer& buffer, const Cluster& cluster);

/// The share of the multiprocessors that get a block, averaged over the launches.
float fill_of(const detail::Batch& batch, const Cluster& cluster);
std::vector<KindLoad> kinds_of(const detail::Batch& batch, const Cluster& cluster,
                               PlanWriter& names);

}  // namespace convoy::simulation
