// A command of one's own: convoy --plugin halve.so halve 96 --times 3
#include <convoy/command.hpp>

#include "scale.hpp"

struct Arguments {
  double number = 0;
  int times = 1;
};

CONVOY_PLUGIN(program) {
  const auto command = program.add("halve", "Halve a number", "convoy halve 96 --times 3");
  auto& given = command.keep<Arguments>();
  command.option("NUMBER", given.number, "To start from").required();
  command.option("--times", given.times, "How often").shows_default().within(0, 100);
  command.computes([&given](convoy::Runtime& runtime, convoy::cli::Report& report) {
    if (given.number < 0) throw convoy::InputError("the number is negative");
    const auto x = runtime.collection<float>("x", convoy::Layout(1));
    runtime.modify(x[0],
                   [&](convoy::View<float> view) { view[0] = static_cast<float>(given.number); });
    for (int i = 0; i < given.times; ++i) runtime.submit<Scale>(x[0], 0.5F);
    const double result = runtime.value(x[0]);
    report.line("result     " + std::to_string(result));
    report.set("result", result);
  });
}
