#include "arrays.hpp"

namespace convoy::python {
namespace {

void raise_as(const char* name, const Error& error) {
  const std::string text = error.what();
  const auto message = nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
  PyErr_SetObject(nb::module_::import_("convoy.errors").attr(name).ptr(), message.ptr());
}

void translate(const std::exception_ptr& thrown, void*) try {
  std::rethrow_exception(thrown);
} catch (const RankError& error) {
  raise_as(error.was<InputError>() || error.was<UsageError>() ? "InputError" : "ConvoyError",
           error);
} catch (const InputError& error) {
  raise_as("InputError", error);
} catch (const UsageError& error) {
  raise_as("InputError", error);
} catch (const NoAnswerError& error) {
  raise_as("SingularError", error);
} catch (const Error& error) {
  raise_as("ConvoyError", error);
}

void start_with(std::optional<int> device, std::optional<bool> fuse,
                std::optional<std::string> trace, std::optional<int> communicator) {
  Options options{.fuse = fuse,
                  .communicator = communicator,
                  .is_alone = !communicator,
                  .trace = std::move(trace)};
  if (device) options.device = static_cast<Device>(*device);
  start(options);
}

auto facts() {
  std::tuple<int, int, int, int, std::uint64_t, std::uint64_t> all;
  call([&](Runtime& runtime) {
    all = {
        runtime.machine().cpu_workers, runtime.machine().gpus,      runtime.rank(), runtime.ranks(),
        runtime.statistics().tasks,    runtime.statistics().batches};
  });
  return all;
}

}  // namespace
}  // namespace convoy::python

NB_MODULE(_core, module) {
  using namespace convoy::python;
  nb::set_leak_warnings(false);  // Models may well live until the interpreter ends.
  nb::register_exception_translator(translate);
  module.def("start", start_with, nb::arg().none(), nb::arg().none(), nb::arg().none(),
             nb::arg().none());
  module.def("stop", stop).def("prepare_to_fork", prepare_to_fork).def("facts", facts);
  bind_linalg(module);
  bind_sddmm(module);
  bind_sparse_plan(module);
  bind_lda(module);
  bind_gbdt(module);
  bind_spgemm(module);
}
