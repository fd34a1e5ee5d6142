#include "cli/commands.hpp"
#include "cli/report.hpp"

namespace convoy::cli {

void info(const CommonArguments& common) {
  Report report(common.json);
  const Runtime runtime(common.runtime);
  const Machine& machine = runtime.machine();
#ifdef CONVOY_WITH_CUDA
  const char* build = "CPU and CUDA";
#else
  const char* build = "CPU only";
#endif
  report.line("Convoy {}, built for {}", CONVOY_VERSION, build);
  report.line("workers  {}", describe_workers(machine));
  if (machine.gpus > 0) {
    report.line("GPUs     {} streams in all; each has {} multiprocessors and {} MiB to use",
                machine.cuda_workers, machine.multiprocessors, machine.gpu_memory >> 20U);
  }
  report.line("ranks    {}", runtime.ranks());
  report.set("version", CONVOY_VERSION);
  report.set("build", build);
  report.set("cpu_workers", std::int64_t{machine.cpu_workers});
  report.set("cuda_workers", std::int64_t{machine.cuda_workers});
  report.set("gpus", std::int64_t{machine.gpus});

  const std::vector<Setting> settings = runtime.settings();
  for (const Setting& setting : settings) {
    if (setting.name != "STARPU_SCHED") continue;
    report.line("policy   {}\n", setting.value);
    report.set("policy", setting.value);
  }
  for (const auto& [name, value, meaning] : settings) {
    report.line("{:<24} {:<8} {}", name, value.empty() ? "(unset)" : value, meaning);
    report.set("variables/" + name, value);
  }
  report.count(runtime);
  report.finish();
}

}  // namespace convoy::cli
