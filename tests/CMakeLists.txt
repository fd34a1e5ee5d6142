if(CONVOY_WITH_CUDA)
  add_subdirectory(emulator)
endif()
