add_library(convoy_runtime_internals INTERFACE)
target_include_directories(convoy_runtime_internals INTERFACE src)
convoy_add_kernels(convoy_runtime_kernels SOURCES src/builtin_kinds.cu
                   USES convoy_runtime_internals)

convoy_add_library(runtime INCLUDE include SOURCES
  src/aggregation/collector.cpp
  src/aggregation/container.cpp
  src/aggregation/placement.cpp
  src/aggregation/policies.cpp
  src/data/buffer.cpp
  src/data/host_memory.cpp
  src/data/pages.cpp
  src/data/store.cpp
  src/engine.cpp
  src/execution/batch_builder.cpp
  src/execution/codelets.cpp
  src/execution/cpu_runner.cpp
  src/execution/cuda_program.cpp
  src/execution/dispatcher.cpp
  src/execution/failure.cpp
  src/execution/flights.cpp
  src/execution/host_work.cpp
  src/execution/lending.cpp
  src/execution/recording.cpp
  src/execution/scheduler.cpp
  src/execution/session.cpp
  src/graph/commute_order.cpp
  src/graph/dependencies.cpp
  src/graph/reductions.cpp
  src/graph/window.cpp
  src/planner.cpp
  src/ranks/agreement.cpp
  src/ranks/binding.cpp
  src/ranks/distributor.cpp
  src/ranks/exchange.cpp
  src/runtime.cpp
  src/settings.cpp
  src/tracing/copy_watch.cpp
  src/tracing/events.cpp
  src/tracing/phases.cpp
  src/tracing/trace_file.cpp
  src/tracing/tracer.cpp
  PRIVATE convoy_runtime_internals convoy_runtime_kernels convoy_support PkgConfig::STARPU
          PkgConfig::HWLOC Threads::Threads nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_compile_features(convoy_runtime PUBLIC cxx_std_20)
convoy_align_jumps(convoy_runtime)

if(CONVOY_WITH_MPI)
  target_sources(convoy_runtime PRIVATE src/execution/messenger.cpp src/ranks/mpi_lifetime.cpp
                                        src/ranks/world.cpp)
  target_link_libraries(convoy_runtime PRIVATE PkgConfig::STARPU_MPI MPI::MPI_CXX)
else()
  target_sources(convoy_runtime PRIVATE src/ranks/without_mpi.cpp)
endif()
if(CONVOY_WITH_CUDA)
  target_sources(convoy_runtime PRIVATE src/execution/cuda_runner.cpp)
endif()
