#pragma once
#include <cstdlib>
inline double tune(const char* name, double usual) {
  const char* text = std::getenv(name);
  return text ? std::atof(text) : usual;
}
