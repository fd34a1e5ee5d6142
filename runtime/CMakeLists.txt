add_library(convoy_runtime_internals INTERFACE)
target_include_directories(convoy_runtime_internals INTERFACE src)
convoy_add_kernels(convoy_runtime_kernels SOURCES src/pipeline/builtin_kinds.cu src/loops/loop_kinds.cu
                           src/collectives/slice_kinds.cu
                   USES convoy_runtime_internals)

convoy_add_library(runtime INCLUDE include SOURCES
  src/core/cost_model.cpp
  src/core/learnt_costs.cpp
  src/core/settings.cpp
  src/trace/events.cpp
  src/trace/phases.cpp
  src/trace/task_path.cpp
  src/trace/timeline.cpp
  src/trace/tracer.cpp
  src/mpi/agreement.cpp
  src/mpi/binding.cpp
  src/mpi/topology.cpp
  src/mpi/visible_gpus.cpp
  src/data/buffer.cpp
  src/data/host_memory.cpp
  src/data/pages.cpp
  src/data/store.cpp
  src/graph/commute_order.cpp
  src/graph/dependencies.cpp
  src/graph/estimates.cpp
  src/graph/reductions.cpp
  src/graph/traced_window.cpp
  src/graph/window.cpp
  src/check/checker.cpp
  src/check/disjoint_run.cpp
  src/check/faults.cpp
  src/check/trial.cpp
  src/check/verdict.cpp
  src/aggregation/axes.cpp
  src/aggregation/collector.cpp
  src/aggregation/components.cpp
  src/aggregation/container.cpp
  src/aggregation/held_plan.cpp
  src/aggregation/placement.cpp
  src/aggregation/policies.cpp
  src/aggregation/tiling.cpp
  src/batch/arena.cpp
  src/batch/batch_builder.cpp
  src/batch/cpu_runner.cpp
  src/batch/cuda_program_writer.cpp
  src/batch/failure.cpp
  src/batch/launch_agenda.cpp
  src/batch/recording.cpp
  src/batch/stream_order.cpp
  src/starpu/codelets.cpp
  src/starpu/copy_watch.cpp
  src/starpu/cores.cpp
  src/starpu/crew.cpp
  src/starpu/cuda_groups.cpp
  src/starpu/dispatcher.cpp
  src/starpu/gpus.cpp
  src/starpu/handle_list.cpp
  src/starpu/held_jobs.cpp
  src/starpu/home.cpp
  src/starpu/host_work.cpp
  src/starpu/jobs.cpp
  src/starpu/lending.cpp
  src/starpu/pausing.cpp
  src/starpu/residency.cpp
  src/starpu/scheduler.cpp
  src/starpu/session.cpp
  src/starpu/threads.cpp
  src/starpu/variables.cpp
  src/starpu/workers.cpp
  src/pipeline/distributor.cpp
  src/pipeline/engine.cpp
  src/pipeline/exchange.cpp
  src/pipeline/planner.cpp
  src/pipeline/ranks.cpp
  src/pipeline/trace_file.cpp
  src/pipeline/unheard_errors.cpp
  src/collectives/on_host.cpp
  src/collectives/on_pieces.cpp
  src/collectives/own_tasks.cpp
  src/collectives/piece_rounds.cpp
  src/collectives/schedule.cpp
  src/api/partition.cpp
  src/loops/chunk_writer.cpp
  src/loops/edge_plans.cpp
  src/loops/frontier.cpp
  src/loops/future.cpp
  src/loops/graph_schedule.cpp
  src/loops/graph_stages.cpp
  src/loops/halo.cpp
  src/loops/loop_clock.cpp
  src/loops/loop_operands.cpp
  src/loops/loop_runners.cpp
  src/loops/repeat.cpp
  src/loops/segments.cpp
  src/loops/slot_lists.cpp
  src/api/runtime.cpp
  src/api/task_group.cpp
  src/tree/layout.cpp
  src/tree/pass.cpp
  src/tree/submit.cpp
  src/tree/task_tree.cpp
  src/api/wrap_output.cpp
  PRIVATE convoy_runtime_internals convoy_runtime_kernels convoy_support PkgConfig::STARPU
          PkgConfig::HWLOC Threads::Threads nlohmann_json::nlohmann_json convoy::rapidjson
          convoy::xxhash ${CMAKE_DL_LIBS})
target_link_options(convoy_runtime PRIVATE LINKER:-z,nodelete) # It has a handler for the exit.
target_compile_features(convoy_runtime PUBLIC cxx_std_20)
convoy_align_jumps(convoy_runtime)
if(CONVOY_SANITIZE) # RapidJSON's stacks add to a null pointer before their first allocation.
  set_source_files_properties(src/trace/events.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
endif()

if(CONVOY_WITH_MPI)
  target_sources(convoy_runtime PRIVATE src/starpu/landing.cpp src/starpu/messenger.cpp
                                        src/mpi/mpi_lifetime.cpp
                                        src/mpi/world.cpp)
  target_link_libraries(convoy_runtime PRIVATE PkgConfig::STARPU_MPI MPI::MPI_CXX)
else()
  target_sources(convoy_runtime PRIVATE src/mpi/without_mpi.cpp src/starpu/without_messenger.cpp)
endif()
if(CONVOY_WITH_CUDA)
  add_library(convoy_probe_kernel OBJECT src/starpu/probe_kernel.cu)
  target_sources(convoy_runtime PRIVATE $<TARGET_OBJECTS:convoy_probe_kernel>
    src/batch/probes.cpp src/mpi/cuda_presence.cpp src/starpu/calibration.cpp
    src/data/pinned_memory.cpp src/batch/cuda_launches.cpp src/batch/cuda_runner.cpp
    src/starpu/device_pool.cpp src/starpu/slab_interface.cpp)
endif()
